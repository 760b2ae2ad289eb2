package dev.varve.node.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.testing.Issuer;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.EOFException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.jwt.NumericDate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** OAUTHBEARER on a node, against an issuer on loopback. */
class OAuthTest {

    @AutoClose
    private static final Issuer ISSUER = new Issuer(null);

    @AutoClose
    private static final TestCluster NODE = TestCluster.ofOneNode(settings());

    private static Map<String, String> settings() {
        Map<String, String> settings = TestCluster.withLogins("ann");
        settings.put("sasl.enabled.mechanisms", "PLAIN,OAUTHBEARER");
        settings.put("connection.failed.authentication.delay.ms", "0");
        settings.putAll(ISSUER.nodeSettings());
        return settings;
    }

    private static SaslAuthenticateResponseData logIn(Wire wire, String token) throws IOException {
        return wire.authenticate("OAUTHBEARER", Issuer.messageWith(token));
    }

    private static NumericDate inSeconds(long seconds) {
        return NumericDate.fromSeconds(NumericDate.now().getValue() + seconds);
    }

    static Stream<Arguments> badTokens() {
        String claims = ISSUER.claims("ann").toJson();
        PublicJsonWebKey key = ISSUER.published.get(0);
        String[] good = ISSUER.token("ann").split("\\.", -1);
        String[] root = ISSUER.token("root").split("\\.", -1);
        return Stream.of(
                argumentSet("expired", ISSUER.token("ann", c -> c.setExpirationTime(inSeconds(-1))), "has expired"),
                argumentSet("endless", ISSUER.token("ann", c -> c.unsetClaim("exp")), "never expires"),
                argumentSet("early", ISSUER.token("ann", c -> c.setNotBefore(inSeconds(3000))), "not valid yet"),
                argumentSet("for another", ISSUER.token("ann", c -> c.setAudience("billing")), "for another audience"),
                argumentSet("for nobody", ISSUER.token("ann", c -> c.unsetClaim("aud")), "names no audience"),
                argumentSet(
                        "of another", ISSUER.token("ann", c -> c.setIssuer("https://other.example")), "another issuer"),
                argumentSet("of nobody", ISSUER.token("ann", c -> c.unsetClaim("iss")), "names no issuer"),
                argumentSet("no user", ISSUER.token(" "), "'sub' is not a user's name"),
                argumentSet(
                        "wrong key",
                        Issuer.sign(ISSUER.claims("ann"), Issuer.newKey(key.getKeyId())),
                        "signature is wrong"),
                argumentSet("changed", good[0] + "." + root[1] + "." + good[2], "signature is wrong"),
                argumentSet("stripped", good[0] + "." + good[1] + ".", "signature is wrong"),
                argumentSet("zero signature", good[0] + "." + good[1] + "." + "A".repeat(86), "signature is wrong"),
                argumentSet(
                        "unsigned", Issuer.sign(claims, "none", key.getKeyId(), null), "not signed with a private key"),
                argumentSet(
                        "public key as a secret",
                        Issuer.sign(
                                claims,
                                "HS256",
                                key.getKeyId(),
                                new SecretKeySpec(key.getPublicKey().getEncoded(), "HMAC")),
                        "not signed with a private key"),
                argumentSet(
                        "nested deeply",
                        Issuer.sign(
                                "{\"iss\":" + "[".repeat(5000) + "]".repeat(5000) + "}",
                                "ES256",
                                key.getKeyId(),
                                key.getPrivateKey()),
                        "the token"),
                argumentSet("no JWT", "opaque", "not a well-formed JWT"));
    }

    @ParameterizedTest
    @MethodSource("badTokens")
    void aBadTokenIsRefusedWithItsReason(String token, String reason) throws Exception {
        assertThat(logIn(NODE.connect(), ISSUER.token("ann")).errorCode()).isZero();
        Wire wire = NODE.connect();

        SaslAuthenticateResponseData answer = logIn(wire, token);

        assertThat(answer.errorCode()).isEqualTo(Errors.SASL_AUTHENTICATION_FAILED.code());
        assertThat(answer.errorMessage()).contains(reason);
        assertThat(wire.isClosedByNode()).isTrue();
    }

    @Test
    void aSessionEndsWithItsTokenUnlessItsUserRenewsIt() throws Exception {
        String brief = ISSUER.token("ann", claims -> claims.setExpirationTime(inSeconds(3)));
        List<Wire> wires = Stream.generate(NODE::connect).limit(4).toList();
        for (Wire wire : wires) {
            assertThat(logIn(wire, brief).sessionLifetimeMs()).isBetween(1L, 3000L);
        }
        Wire root = NODE.connect();
        logIn(root, ISSUER.token("root"));
        root.createTopic("idle", List.of(1), 1, Map.of());
        assertThat(Wire.only(wires.get(3)
                                .call(
                                        Wire.fetch("idle", 0).setMinBytes(1).setMaxWaitMs(Integer.MAX_VALUE),
                                        12,
                                        new FetchResponseData()))
                        .errorCode())
                .as("a fetch waits no longer than its session lasts")
                .isZero();
        eventually()
                .pollInterval(Duration.ofMillis(100))
                .until(() -> !wires.get(3).isServed());

        assertThat(logIn(wires.get(0), ISSUER.token("ann")).sessionLifetimeMs()).isGreaterThan(3_000_000);
        assertThat(wires.get(0).isServed()).isTrue();
        assertThat(logIn(wires.get(1), ISSUER.token("root")).errorMessage()).contains("cannot change its user");
        assertThat(wires.get(2)
                        .call(new SaslHandshakeRequestData().setMechanism("PLAIN"), 1, new SaslHandshakeResponseData())
                        .errorCode())
                .isEqualTo(Errors.UNSUPPORTED_SASL_MECHANISM.code());
        assertThat(wires.subList(1, 3)).noneMatch(Wire::isServed);
    }

    @Test
    void aNewKeyWorksAtOnceAnOutageKeepsTheOldOnesAndAWithdrawnOneEndsItsSessions() throws Exception {
        PublicJsonWebKey added = RsaJwkGenerator.generateJwk(2048);
        added.setKeyId("added");
        String token = Issuer.sign(ISSUER.claims("ann").toJson(), "RS256", "added", added.getPrivateKey());
        String stranger = Issuer.sign(ISSUER.claims("ann"), Issuer.newKey("unknown"));
        ISSUER.published.add(added);
        Wire wire = NODE.connect();
        assertThat(logIn(wire, token).errorCode()).isZero();

        ISSUER.failing = true;
        assertThatThrownBy(() -> logIn(NODE.connect(), stranger))
                .as("its client should retry")
                .isInstanceOf(EOFException.class);
        assertThat(logIn(NODE.connect(), token).errorCode()).isZero();
        NODE.awaitLog("keeps its old signing keys");

        ISSUER.published.remove(added);
        ISSUER.failing = false;
        assertThat(logIn(NODE.connect(), stranger).errorMessage()).contains("not signed with a key of the issuer");
        assertThat(wire.isClosedByNode()).isTrue();
    }

    @Test
    void unknownKeysShareOneRequestToTheIssuer() {
        Map<String, String> settings = settings();
        settings.put("listeners", "PLAINTEXT://127.0.0.1:9092");
        KeySet keys = new KeySet(
                ServerConfig.of(settings).clientListeners().get(0).protection().oauth());
        keys.refresh().join();

        assertThat(Stream.generate(keys::refresh).limit(100).distinct()).hasSizeLessThan(3);
    }
}
