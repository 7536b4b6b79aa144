"""What coding agents need around the server: context and configuration."""
