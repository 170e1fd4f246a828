"""A loopback stand-in for the service, and a throwaway home in which the real CLI meets it."""
