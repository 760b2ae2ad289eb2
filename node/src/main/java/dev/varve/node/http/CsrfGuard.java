package dev.varve.node.http;

import dev.varve.node.config.HttpConfig;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.HostAndPort;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Protects against cross-site request forgery and DNS rebinding, by checking each request's Host, Origin and
 * Content-Type. It also sets the security headers of the response.
 */
record CsrfGuard(HttpConfig config) {
    private static final Map<String, String> HEADERS = Map.of(
            "Content-Security-Policy",
                    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
            "X-Content-Type-Options", "nosniff",
            "Cross-Origin-Resource-Policy", "same-origin",
            "Referrer-Policy", "same-origin",
            "Cache-Control", "no-store");
    private static final Pattern IP_ADDRESS = Pattern.compile("[0-9.]+|\\[[0-9a-f:.]+]");

    void check(HttpServerRequest request) {
        HEADERS.forEach(request.response()::putHeader);
        HostAndPort authority = request.authority();
        // DNS rebinding: an attacker may point a name of their own at this node.
        if (authority == null || !isAllowedHost(authority.host().toLowerCase(Locale.ROOT))) {
            throw new HttpException(403, "the Host header does not name this node; http.allowed.hosts adds names");
        }
        String origin = request.getHeader("Origin");
        if (origin != null && !origin.replaceFirst("^https?://", "").equalsIgnoreCase(request.getHeader("Host"))) {
            throw new HttpException(403, "requests from other sites are not served");
        }
        boolean hasBody =
                request.method().equals(HttpMethod.POST) || request.method().equals(HttpMethod.PUT);
        if (hasBody
                && !String.valueOf(request.getHeader("Content-Type"))
                        .toLowerCase(Locale.ROOT)
                        .startsWith("application/json")) {
            throw new HttpException(415, "the Content-Type must be application/json");
        }
    }

    private boolean isAllowedHost(String host) {
        return host.equals("localhost")
                || IP_ADDRESS.matcher(host).matches()
                || config.names().contains(host);
    }
}
