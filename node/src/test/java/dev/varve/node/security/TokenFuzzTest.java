package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.OAuthSettings;
import dev.varve.node.testing.Issuer;
import dev.varve.storage.testing.Fuzzing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PublicKey;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.lang.JoseException;
import org.junit.jupiter.api.Test;

/** An input is tried as an OAUTHBEARER message, as a token's header, as claims that the issuer has signed, and as a key set. */
public class TokenFuzzTest {

    private static final PublicJsonWebKey KEY = rsaKey();
    private static final String KEY_SET = new JsonWebKeySet(KEY).toJson();
    private static final String CLAIMS =
            "{\"iss\":\"me\",\"aud\":[\"you\"],\"sub\":\"ann\",\"nbf\":1,\"exp\":99999999999}";
    private static final String TOKEN = Issuer.sign(CLAIMS, "RS256", "k", KEY.getPrivateKey());
    private static final TokenValidator VALIDATOR = validator();

    private static PublicJsonWebKey rsaKey() {
        try {
            PublicJsonWebKey key = RsaJwkGenerator.generateJwk(2048);
            key.setKeyId("k");
            return key;
        } catch (JoseException e) {
            throw new IllegalStateException(e);
        }
    }

    private static TokenValidator validator() {
        try {
            Path file = Files.writeString(Files.createTempFile("keys", ".json"), KEY_SET);
            file.toFile().deleteOnExit();
            return new TokenValidator(new OAuthSettings(file.toUri(), "me", List.of("you"), "sub", 0, 1000, Map.of()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length == 0) {
            return;
        }
        byte[] body = Arrays.copyOfRange(input, 1, input.length);
        String text = new String(body, UTF_8);
        switch (input[0] & 3) {
            case 0 -> requireRefusedOrGenuine(() -> OAuthLogin.parse(body).tokenValue());
            case 1 ->
                requireRefusedOrGenuine(
                        () -> Base64.getUrlEncoder().withoutPadding().encodeToString(body)
                                + TOKEN.substring(TOKEN.indexOf('.')));
            case 2 ->
                check(() -> Issuer.sign(text, "RS256", "k", KEY.getPrivateKey()))
                        .ifPresent(session -> assertThat(session.validUntilMs()).isGreaterThan(1_000_000));
            default -> {
                try {
                    assertThat(KeySet.parse(text)).allMatch(key -> key.getKey() instanceof PublicKey);
                } catch (IOException refused) {
                    assertThat(refused.getMessage()).startsWith("it ");
                }
            }
        }
    }

    private static void requireRefusedOrGenuine(Supplier<String> token) {
        check(token)
                .ifPresent(
                        session -> assertThat(token.get()).startsWith(TOKEN.substring(0, TOKEN.lastIndexOf('.') + 1)));
    }

    private static Optional<Session> check(Supplier<String> token) {
        try {
            return Optional.of(VALIDATOR.check(token.get(), 1_000_000));
        } catch (LoginRefusedException refused) {
            assertThat(refused.getMessage()).startsWith("the ").hasSizeLessThan(100);
            return Optional.empty();
        }
    }

    @Test
    void mutatedInputsAreRefusedCleanlyAndNoForgeryGetsIn() throws Exception {
        assertThat(check(() -> TOKEN)).get().extracting(Session::user).isEqualTo("ann");
        List<byte[]> valid = Stream.of(
                        "\0n,a=ann,\1auth=Bearer " + TOKEN + "\1trace=1\1\1",
                        "\0n,,\1" + "a=b\1".repeat(4000) + "\1",
                        "\1{\"alg\":\"RS256\",\"kid\":\"k\",\"crit\":[\"b64\"],\"b64\":true,\"x5t\":\"AA\",\"cty\":\"JWT\"}",
                        "\2" + CLAIMS,
                        "\3" + KEY_SET)
                .map(text -> text.getBytes(UTF_8))
                .toList();
        Fuzzing.run("token", valid, 1500, TokenFuzzTest::fuzzerTestOneInput);
    }
}
