"""Where scenarios, learners and analysis meet: settings, the builder, run folders and commands."""
