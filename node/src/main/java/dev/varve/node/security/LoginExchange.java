package dev.varve.node.security;

import com.google.protobuf.ByteString;
import dev.varve.node.config.ListenerSecurity.Login;
import dev.varve.node.util.Text;
import dev.varve.proto.peer.PeerLogin;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.security.NoSuchAlgorithmException;
import java.util.Map;
import java.util.Optional;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.SaslClient;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ServerFirstMessage;
import org.apache.kafka.common.security.scram.internals.ScramSaslClient;
import org.jspecify.annotations.Nullable;

/**
 * One side of a login between nodes, without I/O. It is SCRAM even where the passwords are those of PLAIN. Both ends of a
 * peer link have a node's rights, so the listener must prove itself too, and must not be handed the password first.
 */
abstract sealed class LoginExchange {
    static final ScramMechanism SCRAM = ScramMechanism.SCRAM_SHA_512;
    static final int ITERATIONS = 4096;
    private static final int VERSION = 1;

    private final ByteString ownCertificate;
    private ByteString peerCertificate = ByteString.EMPTY;

    private LoginExchange(ByteString ownCertificate) {
        this.ownCertificate = ownCertificate;
    }

    /** What this side sends before it has heard anything. */
    abstract Optional<PeerLogin> begin() throws SaslException;

    /** Whether the other side has proved that it is a node. */
    abstract boolean isComplete();

    abstract Optional<PeerLogin> evaluate(byte[] token) throws SaslException;

    /** The answer, if one is due. The exception's message is for this node's log only. */
    final Optional<PeerLogin> answer(PeerLogin message) throws SaslException {
        if (message.getVersion() != VERSION) {
            throw new SaslException(
                    message.getVersion() == 0
                            ? "it does not log in; give the controller listener the same protocol on all nodes"
                            : "it speaks version " + message.getVersion() + " of the login");
        }
        if (message.getRefused()) {
            throw new SaslException("it refused the username and password in this node's JAAS entry; see its log");
        }
        if (!message.getClusterPortCertificate().isEmpty()) {
            peerCertificate = message.getClusterPortCertificate();
        }
        return evaluate(message.getToken().toByteArray());
    }

    /** To be trusted only when the exchange is complete. */
    final ByteString peerCertificate() {
        return peerCertificate;
    }

    static PeerLogin refusal() {
        return PeerLogin.newBuilder().setVersion(VERSION).setRefused(true).build();
    }

    final Optional<PeerLogin> message(byte[] token, boolean last) {
        return Optional.of(PeerLogin.newBuilder()
                .setVersion(VERSION)
                .setToken(ByteString.copyFrom(token))
                .setClusterPortCertificate(last ? ownCertificate : ByteString.EMPTY)
                .build());
    }

    static final class Dialler extends LoginExchange {
        private final SaslClient scram;
        private boolean challenged;

        Dialler(Login login, ByteString ownCertificate) throws NoSuchAlgorithmException {
            super(ownCertificate);
            scram = new ScramSaslClient(SCRAM, callbacks -> {
                for (Callback callback : callbacks) {
                    if (callback instanceof NameCallback name) {
                        // Kafka's SCRAM takes only ASCII names, and PLAIN takes any.
                        name.setName(URLEncoder.encode(login.user(), StandardCharsets.UTF_8));
                    } else if (callback instanceof PasswordCallback password) {
                        password.setPassword(login.password().value().toCharArray());
                    }
                }
            });
        }

        @Override
        Optional<PeerLogin> begin() throws SaslException {
            return message(scram.evaluateChallenge(new byte[0]), false);
        }

        @Override
        Optional<PeerLogin> evaluate(byte[] token) throws SaslException {
            try {
                if (challenged) {
                    scram.evaluateChallenge(token);
                    return Optional.empty();
                }
                challenged = true;
                // The listener is not known yet, and could otherwise ask for hours of hashing.
                if (new ServerFirstMessage(token).iterations() != ITERATIONS) {
                    throw new SaslException("another number of iterations");
                }
                return message(scram.evaluateChallenge(token), true);
            } catch (SaslException | IllegalArgumentException e) {
                throw new SaslException("it cannot prove that it knows this node's password, so it is no node", e);
            }
        }

        @Override
        boolean isComplete() {
            return scram.isComplete();
        }
    }

    static final class Listener extends LoginExchange {
        private final SaslServer scram;
        private final Map<String, ScramCredential> nodes;
        private @Nullable String user;

        /** {@code nodes} has the credentials of the users that count as nodes, and of no others. */
        Listener(Map<String, ScramCredential> nodes, ByteString ownCertificate) throws NoSuchAlgorithmException {
            super(ownCertificate);
            this.nodes = nodes;
            scram = new ScramServer(SCRAM, name -> {
                user = URLDecoder.decode(name, StandardCharsets.UTF_8);
                return Optional.ofNullable(nodes.get(user));
            });
        }

        @Override
        Optional<PeerLogin> begin() {
            return Optional.empty();
        }

        @Override
        Optional<PeerLogin> evaluate(byte[] token) throws SaslException {
            try {
                byte[] answer = scram.evaluateResponse(token);
                return message(answer, scram.isComplete());
            } catch (SaslException | AuthenticationException | IllegalArgumentException e) {
                throw new SaslException(whyRefused(), e);
            }
        }

        private String whyRefused() {
            if (user == null) {
                return "its login is malformed";
            }
            return nodes.containsKey(user)
                    ? "it has another password for " + Text.quote(user) + " than this node's JAAS entry"
                    : Text.quote(user)
                            + " is no node; a node has this node's own username, or is both in super.users and a user_NAME of the listener's JAAS entry";
        }

        @Override
        boolean isComplete() {
            return scram.isComplete();
        }
    }
}
