package dev.varve.node.security;

import java.security.InvalidKeyException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import javax.security.auth.callback.NameCallback;
import javax.security.sasl.SaslException;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.ScramCredentialCallback;
import org.apache.kafka.common.security.scram.internals.ScramFormatter;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ClientFinalMessage;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ClientFirstMessage;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ServerFinalMessage;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ServerFirstMessage;
import org.apache.kafka.common.security.scram.internals.ScramSaslServer;
import org.jspecify.annotations.Nullable;

/**
 * Kafka's SCRAM server, with one workaround. librdkafka before 2.6.1, which Debian's kcat uses, repeats its own nonce
 * in its final message. The proof still covers the server's nonce, so it cannot be replayed.
 */
final class ScramServer extends ScramSaslServer {
    private record Challenge(ClientFirstMessage client, ServerFirstMessage server) {}

    private final ScramFormatter formatter;
    private final Function<String, Optional<ScramCredential>> credentials;
    private @Nullable Challenge challenge;
    private @Nullable String provenUser;

    ScramServer(ScramMechanism mechanism, Function<String, Optional<ScramCredential>> credentials)
            throws NoSuchAlgorithmException {
        super(mechanism, Map.of(), callbacks -> {
            // Delegation tokens come with a callback of a subclass, and are not supported.
            if (callbacks[1].getClass() == ScramCredentialCallback.class) {
                credentials
                        .apply(((NameCallback) callbacks[0]).getDefaultName())
                        .ifPresent(((ScramCredentialCallback) callbacks[1])::scramCredential);
            }
        });
        this.formatter = new ScramFormatter(mechanism);
        this.credentials = credentials;
    }

    @Override
    public byte[] evaluateResponse(byte[] token) throws SaslException {
        Challenge sent = challenge;
        if (sent == null) {
            byte[] answer = super.evaluateResponse(token);
            challenge = new Challenge(new ClientFirstMessage(token), new ServerFirstMessage(answer));
            return answer;
        }
        ClientFinalMessage last = new ClientFinalMessage(token);
        return last.nonce().equals(sent.client().nonce() + sent.server().nonce())
                ? verify(sent, last)
                : super.evaluateResponse(token);
    }

    private byte[] verify(Challenge sent, ClientFinalMessage last) throws SaslException {
        String user = ScramFormatter.username(sent.client().saslName());
        ScramCredential stored = credentials.apply(user).orElseThrow(() -> new SaslException("no such user"));
        try {
            byte[] signature = formatter.clientSignature(stored.storedKey(), sent.client(), sent.server(), last);
            if (!MessageDigest.isEqual(stored.storedKey(), formatter.storedKey(signature, last.proof()))) {
                throw new SaslException("a wrong proof");
            }
            byte[] own = formatter.serverSignature(stored.serverKey(), sent.client(), sent.server(), last);
            provenUser = user;
            return new ServerFinalMessage(null, own).toBytes();
        } catch (InvalidKeyException e) {
            throw new SaslException("an unusable credential", e);
        }
    }

    @Override
    public boolean isComplete() {
        return provenUser != null || super.isComplete();
    }

    @Override
    public String getAuthorizationID() {
        return provenUser != null ? provenUser : super.getAuthorizationID();
    }
}
