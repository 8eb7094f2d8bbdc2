"""The security headers of every response."""

import hashlib
import re
from base64 import b64encode
from pathlib import Path

_INLINE_SCRIPT = re.compile(rb"<script\b[^>]*>(.*?)</script>", re.DOTALL)


def security_headers(bundle: Path | None) -> dict[str, str]:
    """The only inline scripts that may run are those in the bundle's own pages."""
    pages = (bundle / "build" / "client").rglob("*.html") if bundle else ()
    scripts = {script for page in pages for script in _INLINE_SCRIPT.findall(page.read_bytes())}
    hashes = sorted(f"'sha256-{b64encode(hashlib.sha256(s).digest()).decode()}'" for s in scripts)
    policy = (
        "default-src 'none'",
        # Reflex evaluates what the server asks of a page, such as showing a toast.
        " ".join(["script-src 'self' 'unsafe-eval'", *hashes]),
        "style-src 'self' 'unsafe-inline'",  # Reflex and CodeMirror write styles as they run.
        "connect-src 'self'",
        "img-src 'self' data: blob:",
        "font-src 'self' data:",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
