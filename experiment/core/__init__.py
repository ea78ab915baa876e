"""What all commands share: settings, the builder, the run folder, logs and checkpoints."""
