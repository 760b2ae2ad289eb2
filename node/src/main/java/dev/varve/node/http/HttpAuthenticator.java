package dev.varve.node.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.security.Access;
import dev.varve.node.security.Authorizer;
import dev.varve.node.security.Security;
import dev.varve.proto.metadata.ScramUser;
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
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLSession;
import org.apache.kafka.common.errors.AuthorizationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Authenticates an HTTP request by its client certificate or by Basic authentication. Thread-safe. */
final class HttpAuthenticator {
    static final String CHALLENGE = "Basic realm=\"Varve\", charset=\"UTF-8\"";

    private static final String BASIC = "Basic ";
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
                : security.keys()
                        .ofHttp()
                        .flatMap(tls -> Optional.ofNullable(caller.session()).flatMap(tls::principalOf))
                        .orElse(Authorizer.ANONYMOUS);
        if (principal.equals(Authorizer.ANONYMOUS) && !config.http().admitsAnonymous()) {
            throw new HttpException(
                    401,
                    security.users().exist()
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
                                && security.users().exist()
                        ? 401
                        : 403,
                String.valueOf(cause.getMessage()));
    }

    private String userOf(String authorization, Caller caller) {
        String[] login = decode(authorization).split(":", 2);
        Object users = credentialsOf(login[0]);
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
                || credentialsOf(decode(authorization).split(":", 2)[0]).equals(verified.get(digestOf(authorization)));
    }

    long failureDelayMs() {
        return config.connections().failedLoginDelayMs();
    }

    private Object credentialsOf(String user) {
        return security.users()
                .image()
                .get()
                .<Object>map(image -> image.users().getOrDefault(user, ScramUser.getDefaultInstance()))
                .orElse("");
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
