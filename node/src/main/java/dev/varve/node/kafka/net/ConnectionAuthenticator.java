package dev.varve.node.kafka.net;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.config.ConnectionPolicy;
import dev.varve.node.config.Listener;
import dev.varve.node.security.Access;
import dev.varve.node.security.LoginRefusedException;
import dev.varve.node.security.SaslLogin;
import dev.varve.node.security.Security;
import dev.varve.node.security.Session;
import dev.varve.node.util.Text;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Finds a connection's principal, from its TLS certificate or its SASL exchange (Kafka's Authenticator). A SASL session may
 * expire, and the client then repeats the exchange on the same connection (KIP-368). Only the connection's event loop uses
 * it.
 */
public final class ConnectionAuthenticator {

    private static final String USER_PREFIX = "User:";

    /** Longer sessions are cut to this, which keeps sums of nanoseconds in range here and in clients. */
    private static final long MAX_SESSION_MS = Duration.ofDays(3650).toMillis();

    private final Listener listener;
    private final Security security;
    private final ConnectionPolicy policy;
    private final InetAddress address;
    private @Nullable SaslLogin exchange;
    private String mechanism = "";
    private boolean bareTokens;
    private @Nullable Access access;
    private String user = "";
    private @Nullable Session session;

    /** 0 if the session never expires. */
    private long lifetimeMs;

    private long beganNanos;

    ConnectionAuthenticator(Listener listener, Security security, ConnectionPolicy policy, InetAddress address) {
        this.listener = listener;
        this.security = security;
        this.policy = policy;
        this.address = address;
    }

    /** What the client may do, or null until it has logged in. */
    public @Nullable Access access() {
        return access;
    }

    /** The principal's name, by which quotas go. */
    String user() {
        return user;
    }

    /** Why this client, which has logged in, cannot be served for now. */
    public Optional<String> suspension() {
        return security.suspensionOf(requireNonNull(access));
    }

    /** An expired session may still be renewed, since clients do that only when they have a request to send. */
    public boolean hasExpired() {
        return sessionLeftMs() <= 0;
    }

    public long sessionLeftMs() {
        return lifetimeMs == 0 ? Long.MAX_VALUE : lifetimeMs - NANOSECONDS.toMillis(System.nanoTime() - beganNanos);
    }

    /** Why the connection must end now, if it must. */
    Optional<String> revocation() {
        return session != null && session.revoked().getAsBoolean()
                ? Optional.of("the password or signing key with which " + Text.quote(user)
                        + " logged in has been changed or removed")
                : Optional.empty();
    }

    /** Takes the principal that TLS or plaintext gives. On a SASL listener it is ignored, because the login decides. */
    void onTransport(String principal) {
        if (listener.protection().mechanisms().isEmpty()) {
            admit(principal.substring(USER_PREFIX.length()));
        }
    }

    private void admit(String name) {
        user = name;
        access = security.authorizer().accessOf(USER_PREFIX + name, address);
    }

    /** After a handshake of version 0, frames hold SASL tokens with no header. */
    boolean expectsBareToken() {
        return bareTokens && access == null;
    }

    public void handshake(SaslHandshakeRequestData request, RequestContext context) {
        List<String> mechanisms = session == null ? listener.protection().mechanisms() : List.of(mechanism);
        SaslHandshakeResponseData response = new SaslHandshakeResponseData().setMechanisms(mechanisms);
        if (exchange != null || (access != null && (session == null || context.version() == 0))) {
            context.reply(response.setErrorCode(Errors.ILLEGAL_SASL_STATE.code()));
        } else if (!mechanisms.contains(request.mechanism())) {
            context.replyAndClose(
                    response.setErrorCode(Errors.UNSUPPORTED_SASL_MECHANISM.code()),
                    "it asked for the SASL mechanism %s, and the %s has %s"
                            .formatted(
                                    Text.quote(request.mechanism()),
                                    session == null ? "listener" : "session",
                                    mechanisms));
        } else {
            exchange = security.beginLogin(request.mechanism(), listener).orElse(null);
            mechanism = request.mechanism();
            bareTokens = context.version() == 0;
            if (exchange != null) {
                context.reply(response);
            } else {
                // Clients give up after a refused login, but retry after a closed connection.
                context.abort("the node has no word of the controller, so its SCRAM users may be out of date");
            }
        }
    }

    public void authenticate(SaslAuthenticateRequestData request, RequestContext context) {
        SaslAuthenticateResponseData response = new SaslAuthenticateResponseData();
        if (exchange == null) {
            context.reply(response.setErrorCode(Errors.ILLEGAL_SASL_STATE.code())
                    .setErrorMessage("No SASL exchange is under way."));
            return;
        }
        evaluate(
                request.authBytes(),
                context::later,
                challenge -> context.reply(response.setErrorMessage(null)
                        .setAuthBytes(challenge)
                        .setSessionLifetimeMs(exchange == null && context.version() > 0 ? lifetimeMs : 0)),
                (reason, retriable) -> {
                    if (retriable) {
                        context.abort(failure(reason));
                    } else {
                        context.replyAndClose(
                                response.setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code())
                                        .setErrorMessage("Authentication failed: " + reason + "."),
                                failure(reason));
                    }
                });
    }

    /** Takes the exchange one step on. {@code onRefusal} gets the reason, and whether the client should try again. */
    void evaluate(byte[] token, Executor loop, Consumer<byte[]> onChallenge, BiConsumer<String, Boolean> onRefusal) {
        SaslLogin running = exchange;
        exchange = null; // Until the step ends, a further token is out of turn.
        if (running == null || token.length > policy.loginBytes()) {
            onRefusal.accept("a message is too large or out of turn", false);
            return;
        }
        var unused = running.evaluate(token)
                .whenComplete((step, failure) -> loop.execute(() -> {
                    if (failure != null) {
                        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
                        if (cause instanceof LoginRefusedException refusal) {
                            onRefusal.accept(String.valueOf(refusal.getMessage()), refusal.retriable);
                        } else {
                            onRefusal.accept("the node could not check the login", true);
                        }
                    } else if (session != null
                            && step.session()
                                    .filter(next -> !next.user().equals(user))
                                    .isPresent()) {
                        onRefusal.accept("a connection cannot change its user", false);
                    } else {
                        step.session().ifPresentOrElse(this::begin, () -> exchange = running);
                        onChallenge.accept(step.challenge());
                    }
                }));
    }

    private void begin(Session begun) {
        session = begun;
        admit(begun.user());
        beganNanos = System.nanoTime();
        long limitMs = policy.maxSessionMs() > 0 ? policy.maxSessionMs() : Long.MAX_VALUE;
        if (begun.validUntilMs() != Session.FOR_EVER) {
            // At least 1, because 0 means for ever.
            limitMs = Math.min(limitMs, Math.max(1, begun.validUntilMs() - System.currentTimeMillis()));
        }
        lifetimeMs = limitMs == Long.MAX_VALUE ? 0 : Math.min(limitMs, MAX_SESSION_MS);
    }

    String failure(String reason) {
        return "its login with " + mechanism + " has failed: " + reason;
    }

    public static boolean precedesLogin(short apiKey) {
        return apiKey == ApiKeys.API_VERSIONS.id
                || apiKey == ApiKeys.SASL_HANDSHAKE.id
                || apiKey == ApiKeys.SASL_AUTHENTICATE.id;
    }
}
