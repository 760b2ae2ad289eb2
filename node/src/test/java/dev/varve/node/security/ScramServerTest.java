package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import javax.security.sasl.SaslException;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.internals.ScramFormatter;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ClientFinalMessage;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ClientFirstMessage;
import org.apache.kafka.common.security.scram.internals.ScramMessages.ServerFirstMessage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScramServerTest {
    private static final String NONCE = "abc";
    private final ClientFirstMessage first = new ClientFirstMessage("ann", NONCE, Map.of());
    private ScramFormatter formatter;
    private ScramCredential credential;

    @BeforeEach
    void makeUser() throws Exception {
        formatter = new ScramFormatter(ScramMechanism.SCRAM_SHA_256);
        credential = formatter.generateCredential("secret", 4096);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", NONCE})
    void onlyTheRightPasswordGetsInWhetherOrNotTheNonceIsRepeated(String prefix) throws Exception {
        ScramServer server = server();
        byte[] last = lastMessage(server, "secret", nonce -> prefix + nonce);
        server.evaluateResponse(last);
        assertThat(server.isComplete()).isTrue();
        assertThat(server.getAuthorizationID()).isEqualTo("ann");

        ScramServer guessed = server();
        assertRefused(guessed, lastMessage(guessed, "guess", nonce -> prefix + nonce));
        ScramServer replayed = server();
        replayed.evaluateResponse(first.toBytes());
        assertRefused(replayed, last);
    }

    @Test
    void anyOtherNonceIsRefused() throws Exception {
        ScramServer server = server();
        assertRefused(server, lastMessage(server, "secret", nonce -> "x" + nonce));
    }

    private ScramServer server() throws Exception {
        return new ScramServer(ScramMechanism.SCRAM_SHA_256, user -> Optional.of(credential));
    }

    private byte[] lastMessage(ScramServer server, String password, UnaryOperator<String> nonce) throws Exception {
        ServerFirstMessage challenge = new ServerFirstMessage(server.evaluateResponse(first.toBytes()));
        ClientFinalMessage last = new ClientFinalMessage("n,,".getBytes(UTF_8), nonce.apply(challenge.nonce()));
        byte[] salted = formatter.saltedPassword(password, challenge.salt(), challenge.iterations());
        last.proof(formatter.clientProof(salted, first, challenge, last));
        return last.toBytes();
    }

    private static void assertRefused(ScramServer server, byte[] token) {
        assertThatThrownBy(() -> server.evaluateResponse(token)).isInstanceOf(SaslException.class);
        assertThat(server.isComplete()).isFalse();
    }
}
