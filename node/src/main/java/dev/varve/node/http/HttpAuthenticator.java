package dev.varve.node.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.security.Access;
import dev.varve.node.security.Authorizer;
import dev.varve.node.security.LoginRefusedException;
import dev.varve.node.security.Security;
import dev.varve.node.security.Session;
import dev.varve.node.security.TokenValidator;
import dev.varve.replication.RateLimitedLogger;
import io.netty.util.NetUtil;
import io.vertx.core.http.HttpServerRequest;
import java.net.InetAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLSession;
import org.apache.kafka.common.errors.AuthorizationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Authenticates an HTTP request by its client certificate, a password or an OAuth token. Thread-safe. */
final class HttpAuthenticator {
    static final String CHALLENGE = "Basic realm=\"Varve\", charset=\"UTF-8\"";

    private static final String BASIC = "Basic ";
    private static final String BEARER = "Bearer ";

    /** A browser can only ask for a user and a password, so this user's password may be a JWT, which always begins so. */
    private static final String TOKEN_AS_PASSWORD = "token:eyJ";

    private static final int MAX_REMEMBERED = 256;

    private final ServerConfig config;
    private final Security security;
    private final RateLimitedLogger failures =
            new RateLimitedLogger(LoggerFactory.getLogger(HttpAuthenticator.class), RateLimitedLogger.Policy.EVENTS);
    /**
     * Caches successful logins, because a console polls every second and SCRAM is slow on purpose. It maps a digest of
     * the Authorization header to the user's credentials at that time, so that a change of password invalidates the
     * entry.
     */
    private final Map<String, Object> verified = new ConcurrentHashMap<>();

    /** The same for tokens. */
    private final Map<String, Session> sessions = new ConcurrentHashMap<>();

    HttpAuthenticator(ServerConfig config, Security security) {
        this.config = config;
        this.security = security;
    }

    /** What identifies a request's client, copied on the event loop so that a worker thread can check it. */
    record Caller(
            InetAddress address,
            @Nullable SSLSession session,
            @Nullable String authorization) {
        static Caller of(HttpServerRequest request) {
            return new Caller(
                    NetUtil.createInetAddressFromIpAddressString(
                            request.remoteAddress().hostAddress().replaceFirst("%.*", "")),
                    request.sslSession(),
                    request.getHeader("Authorization"));
        }

        @Override
        public String toString() {
            return address.getHostAddress();
        }
    }

    /** Throws {@link HttpException} if the caller is refused. Checking a password may take a tenth of a second. */
    Access authenticate(Caller caller) {
        String principal = caller.authorization() != null
                ? "User:" + userOf(caller.authorization(), caller)
                : security.credentials()
                        .tls()
                        .ofHttp()
                        .flatMap(tls -> Optional.ofNullable(caller.session())
                                .filter(tls::stillTrusts)
                                .flatMap(tls.keys()::principalOf))
                        .orElse(Authorizer.ANONYMOUS);
        if (principal.equals(Authorizer.ANONYMOUS) && !config.http().admitsAnonymous()) {
            throw new HttpException(
                    401,
                    takesTokens()
                            ? "this needs a login, with an OAuth token or a password; in a browser, give a token as the password of the user 'token'"
                            : security.users().exist()
                                    ? "this needs a login, as a user of PLAIN or SCRAM"
                                    : "this needs a login, and the cluster has no user of PLAIN or SCRAM yet");
        }
        Access access = security.authorizer().accessOf(principal, caller.address());
        security.suspensionOf(access).ifPresent(reason -> {
            throw HttpException.unavailable(reason);
        });
        return access;
    }

    /** Gives an anonymous caller 401 in place of 403, because only that makes a browser ask for a login. */
    HttpException denial(Access access, AuthorizationException cause) {
        return new HttpException(
                access.principal().equals(Authorizer.ANONYMOUS)
                                && (security.users().exist() || takesTokens())
                        ? 401
                        : 403,
                String.valueOf(cause.getMessage()));
    }

    private boolean takesTokens() {
        return !security.credentials().validators().isEmpty();
    }

    private Optional<String> tokenIn(@Nullable String authorization) {
        if (authorization == null || !takesTokens()) {
            return Optional.empty();
        }
        if (authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            return Optional.of(authorization.substring(BEARER.length()).strip());
        }
        return Optional.of(decode(authorization))
                .filter(login -> login.startsWith(TOKEN_AS_PASSWORD))
                .map(login -> login.substring(login.indexOf(':') + 1).strip());
    }

    /** Completes when {@link #authenticate} can judge the caller's token, if it has one. */
    CompletableFuture<Void> awaitSigningKey(Caller caller) {
        return CompletableFuture.allOf(tokenIn(caller.authorization()).stream()
                .flatMap(token ->
                        security.credentials().validators().stream().map(validator -> validator.awaitKeyOf(token)))
                .toArray(CompletableFuture<?>[]::new));
    }

    private Optional<Session> sessionOf(String token) {
        return Optional.ofNullable(sessions.get(digestOf(token)))
                .filter(session -> session.isValidAt(System.currentTimeMillis()));
    }

    /** A token that any listener takes will do. */
    private Session checkToken(String token, Caller caller) {
        HttpException refusal = new HttpException(401, "the token is malformed, or from another issuer");
        for (TokenValidator validator : security.credentials().validators()) {
            try {
                if (validator.isMeantBy(token)) {
                    Session session = validator.check(token, System.currentTimeMillis());
                    if (sessions.size() >= MAX_REMEMBERED) {
                        sessions.clear();
                    }
                    sessions.put(digestOf(token), session);
                    return session;
                }
            } catch (LoginRefusedException e) {
                refusal = new HttpException(e.retriable ? 503 : 401, String.valueOf(e.getMessage()));
            }
        }
        failures.warn("a login to the console from " + caller + " has failed: " + refusal.getMessage());
        throw refusal;
    }

    private String userOf(String authorization, Caller caller) {
        Optional<String> token = tokenIn(authorization);
        if (token.isPresent()) {
            return sessionOf(token.get())
                    .orElseGet(() -> checkToken(token.get(), caller))
                    .user();
        }
        String[] login = decode(authorization).split(":", 2);
        Object users = security.users().passwordsOf(login[0]);
        String digest = digestOf(authorization);
        if (login.length == 2
                && (users.equals(verified.get(digest)) || security.users().hasPassword(login[0], login[1]))) {
            if (verified.size() >= MAX_REMEMBERED) {
                verified.clear();
            }
            verified.put(digest, users);
            return login[0];
        }
        failures.warn("a login to the console from " + caller + " has failed");

        throw new HttpException(
                401,
                "the user or the password is wrong"
                        + (security.users().image().get().isEmpty()
                                ? ", or it is a user of SCRAM, whom the node cannot check without word of the controller"
                                : ""));
    }

    /** Whether {@link #authenticate} will be quick. */
    boolean needsNoPasswordCheck(Caller caller) {
        String authorization = caller.authorization();
        return authorization == null
                || tokenIn(authorization).flatMap(this::sessionOf).isPresent()
                || security.users()
                        .passwordsOf(decode(authorization).split(":", 2)[0])
                        .equals(verified.get(digestOf(authorization)));
    }

    long failureDelayMs() {
        return config.connections().failedLoginDelayMs();
    }

    private static String decode(String authorization) {
        try {
            return authorization.regionMatches(true, 0, BASIC, 0, BASIC.length())
                    ? new String(
                            Base64.getDecoder()
                                    .decode(authorization
                                            .substring(BASIC.length())
                                            .strip()),
                            UTF_8)
                    : "";
        } catch (IllegalArgumentException e) {
            return "";
        }
    }

    private static String digestOf(String secret) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(secret.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }
}
