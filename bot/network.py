"""This machine's proxy and certificate settings, and the advice to give when a connection fails on them."""

import ssl
from functools import cache

from bot.domain.errors import InputError

CERTIFICATE_ADVICE = "If a private authority signed it, name a PEM file that holds that authority in SSL_CERT_FILE."


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Returns the TLS context for HTTP clients, loaded once.

    Raises InputError if the proxy or certificate variables are unusable, where a client would end in a traceback.
    """
    import httpx  # most commands never connect

    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"SSL_CERT_FILE cannot be used: {cause}. Correct it, or unset it.") from None
    try:
        httpx.Client(verify=context).close()
    except (ValueError, httpx.InvalidURL):  # its text can hold the proxy's password
        raise InputError(
            "The proxy variables cannot be used. In https_proxy, http_proxy and all_proxy, an address starts with "
            "http://, https://, socks5:// or socks5h://. In no_proxy, list host names and addresses."
        ) from None
    return context


def explain_connection_error(error: BaseException | None) -> str | None:
    """Returns the cause and the fix if a connection failed on a certificate or a proxy, to follow "…reached: "."""
    if error is None:
        return None
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}). {CERTIFICATE_ADVICE}"
    if type(error).__name__ == "ProxyError":  # httpx and the Anthropic SDK's httpx2 each have one
        return "the proxy refused the connection. Check https_proxy, all_proxy and no_proxy."
    return explain_connection_error(error.__cause__ or error.__context__)
