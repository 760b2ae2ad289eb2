package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OAuthSettingsTest {

    private static final String PREFIX = "listener.name.sasl_plaintext.oauthbearer.";
    private static final String MODULE =
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required ";

    private final Map<String, String> file = new HashMap<>(Map.of(
            "listeners", "SASL_PLAINTEXT://127.0.0.1:9092",
            "sasl.enabled.mechanisms", "OAUTHBEARER",
            "sasl.oauthbearer.jwks.endpoint.url", "https://issuer.example/keys",
            "sasl.oauthbearer.expected.issuer", "https://issuer.example",
            "sasl.oauthbearer.expected.audience", "varve"));

    @Test
    void aKafkaBrokersSettingsWorkAndTheLongestPrefixCounts() {
        file.put(
                PREFIX + "sasl.jaas.config",
                MODULE + "unsecuredLoginStringClaim_sub=\"unused\" ssl.truststore.type=PEM;");
        file.put(
                PREFIX + "sasl.server.callback.handler.class",
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler");
        file.put("listener.name.sasl_plaintext.sasl.oauthbearer.expected.audience", "second");
        file.put(PREFIX + "sasl.oauthbearer.expected.audience", "first, also");

        OAuthSettings read =
                ServerConfig.of(file).clientListeners().get(0).protection().oauth();

        assertThat(read.audiences()).containsExactly("first", "also");
        assertThat(read.trust()).containsOnlyKeys("ssl.truststore.type");
    }

    @Test
    void theIssuersTrustStoreMayBeNamedInAJaasFile(@TempDir Path directory) throws IOException {
        Path jaas =
                Files.writeString(directory.resolve("jaas"), "KafkaServer { " + MODULE + "ssl.truststore.type=PEM; };");
        file.put(JaasFile.KEY, jaas.toString());

        assertThat(ServerConfig.of(file)
                        .clientListeners()
                        .get(0)
                        .protection()
                        .oauth()
                        .trust())
                .containsOnlyKeys("ssl.truststore.type");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            sasl.oauthbearer.jwks.endpoint.url | ''                    | so set sasl.oauthbearer.jwks.endpoint.url
            sasl.oauthbearer.expected.issuer   | ''                    | so set sasl.oauthbearer.expected.issuer
            sasl.oauthbearer.expected.audience | ''                    | so set sasl.oauthbearer.expected.audience
            sasl.oauthbearer.expected.audience | ,                     | names no audience
            sasl.oauthbearer.expected.issuer   | "https://a"           | without quotes
            sasl.oauthbearer.jwks.endpoint.url | http://192.0.2.1/keys | must be https://HOST/PATH or file:///PATH
            sasl.oauthbearer.jwks.endpoint.url | /etc/keys.json        | must be https://HOST/PATH or file:///PATH
            sasl.oauthbearer.jwks.endpoint.url | file:keys.json        | must be https://HOST/PATH or file:///PATH
            sasl.oauthbearer.expected.isuer    | a                     | does not implement
            sasl.server.callback.handler.class | com.example.Validator | loads no plug-ins
            """)
    void whatWouldLetAnUncheckedTokenInIsRefused(String key, String value, String reason) {
        file.put(key, value);
        assertThatThrownBy(() -> ServerConfig.of(file)).hasMessageContaining(reason);
    }

    @Test
    void thereIsNoUnsignedMode() {
        file.put(PREFIX + "sasl.jaas.config", MODULE + "unsecuredValidatorPrincipalClaimName=\"sub\";");
        assertThatThrownBy(() -> ServerConfig.of(file)).hasMessageContaining("an option that Varve does not implement");
    }
}
