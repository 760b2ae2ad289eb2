package dev.varve.node.kafka.net;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.Listener;
import dev.varve.node.config.ListenerSecurity;
import dev.varve.node.security.Access;
import dev.varve.node.security.Security;
import dev.varve.node.util.Text;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Finds a connection's principal, from its TLS certificate or its SASL exchange (Kafka's Authenticator). Only the
 * connection's event loop uses it.
 */
public final class ConnectionAuthenticator {
    private static final String REFUSAL = "Authentication failed: the user or the password is wrong.";

    private final Listener listener;
    private final Security security;
    private final InetAddress address;
    private @Nullable SaslServer server;
    private @Nullable Access access;
    private boolean bareTokens;

    ConnectionAuthenticator(Listener listener, Security security, InetAddress address) {
        this.listener = listener;
        this.security = security;
        this.address = address;
    }

    /** What the client may do, or null until it has logged in. */
    public @Nullable Access access() {
        return access;
    }

    /** Why this client, which has logged in, cannot be served for now. */
    public Optional<String> suspension() {
        return security.suspensionOf(requireNonNull(access));
    }

    /**
     * Takes the principal that TLS or plaintext gives. On a SASL listener it is ignored, because the login decides.
     */
    void onTransport(String principal) {
        if (listener.protection().mechanisms().isEmpty()) {
            access = security.authorizer().accessOf(principal, address);
        }
    }

    /** After a handshake of version 0, frames hold SASL tokens with no header. */
    boolean expectsBareToken() {
        return bareTokens && access == null;
    }

    public void handshake(SaslHandshakeRequestData request, RequestContext context) {
        List<String> mechanisms = listener.protection().mechanisms();
        SaslHandshakeResponseData response = new SaslHandshakeResponseData().setMechanisms(mechanisms);
        if (access != null || server != null) {
            context.reply(response.setErrorCode(Errors.ILLEGAL_SASL_STATE.code()));
        } else if (!mechanisms.contains(request.mechanism())) {
            context.replyAndClose(
                    response.setErrorCode(Errors.UNSUPPORTED_SASL_MECHANISM.code()),
                    "it asked for the SASL mechanism %s, and the listener has %s"
                            .formatted(Text.quote(request.mechanism()), mechanisms));
        } else if (!request.mechanism().equals(ListenerSecurity.PLAIN)
                && security.users().image().get().isEmpty()) {
            // Clients give up after a refused login, but retry after a closed connection.
            context.abort("the node has no word of the controller, so its SCRAM users may be out of date");
        } else {
            server = security.users().serverFor(request.mechanism(), listener.protection());
            bareTokens = context.version() == 0;
            context.reply(response);
        }
    }

    public void authenticate(SaslAuthenticateRequestData request, RequestContext context) {
        SaslAuthenticateResponseData response = new SaslAuthenticateResponseData();
        if (server == null || access != null) {
            context.reply(response.setErrorCode(Errors.ILLEGAL_SASL_STATE.code())
                    .setErrorMessage("No SASL exchange is under way."));
            return;
        }
        evaluate(request.authBytes())
                .ifPresentOrElse(
                        challenge ->
                                context.reply(response.setErrorMessage(null).setAuthBytes(challenge)),
                        () -> context.replyAndClose(
                                response.setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code())
                                        .setErrorMessage(REFUSAL),
                                failure()));
    }

    /**
     * Returns the next challenge, or empty if the login has failed. The cause is dropped, because it may quote a
     * password.
     */
    Optional<byte[]> evaluate(byte[] token) {
        SaslServer running = requireNonNull(server);
        try {
            byte[] challenge = running.evaluateResponse(token);
            if (running.isComplete()) {
                access = security.authorizer().accessOf("User:" + running.getAuthorizationID(), address);
            }
            return Optional.of(challenge);
        } catch (SaslException | RuntimeException e) {
            return Optional.empty();
        }
    }

    String failure() {
        return "its login with " + requireNonNull(server).getMechanismName() + " has failed";
    }

    public static boolean precedesLogin(short apiKey) {
        return apiKey == ApiKeys.API_VERSIONS.id
                || apiKey == ApiKeys.SASL_HANDSHAKE.id
                || apiKey == ApiKeys.SASL_AUTHENTICATE.id;
    }
}
