"""What `tfcodec cost` and `tfcodec diff` read and write."""
