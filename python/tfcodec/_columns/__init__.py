"""Arrow tables and scans."""
