"""What the single-agent pipelines share: rounds of training, scoring, and clips."""
