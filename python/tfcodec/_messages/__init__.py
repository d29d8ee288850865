"""What the message classes need beside the native module: names, methods and conversions."""
