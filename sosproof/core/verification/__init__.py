"""`verify`: the kernel's check, and then that the certificate says what the caller expects."""

from sosproof.core.verification.checking import verify, verify_all

__all__ = ["verify", "verify_all"]
