"""A language that the first generation is given: a user's table, or a ready-made one."""
