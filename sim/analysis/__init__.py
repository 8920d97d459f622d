"""From users' data frames to an effect or a policy. Only this code knows both files and statistics."""
