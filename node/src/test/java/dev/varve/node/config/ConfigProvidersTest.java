package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigProvidersTest {
    private static final String PROVIDERS = """
            config.providers=file, dir, env
            config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
            config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
            config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
            """;

    @TempDir
    Path directory;

    @BeforeEach
    void writeSecrets() throws IOException {
        Files.createDirectories(directory.resolve("mounted"));
        Files.writeString(
                directory.resolve("secrets"), "\uFEFFfirst=hunter2 é$1\r\nlist=a,hunter2\r\nnested=${env:PATH}\r\n");
        Files.writeString(directory.resolve("mounted/password"), "\uFEFFhunter2\r\n \r\n");
        Files.writeString(directory.resolve("mounted/empty"), "");
        Files.writeString(directory.resolve("mounted/quoted"), "hunter2\" user_eve=\"x");
        Files.write(directory.resolve("latin-1"), new byte[] {'a', '=', (byte) 0xe9});
    }

    private Map<String, String> read(String lines) throws IOException {
        return PropertiesFile.read(Files.writeString(
                directory.resolve("file"),
                PROVIDERS + lines.replace(" & ", "\n").replace("HERE", directory.toString())));
    }

    @Test
    void eachProviderGivesItsValueWhereItsAllowListSaysSo() throws IOException {
        Map<String, String> written = read("""
                config.providers.file.param.allowed.paths=HERE/secrets
                config.providers.dir.param.allowed.paths=HERE/mounted
                config.providers.env.param.allowlist.pattern=PA.*
                two=<${file:HERE/secrets:first}|${dir:HERE/mounted:password}>
                path=${env:PATH}
                once=${file:HERE/secrets:nested}
                literal=${HOME} $ {a:b}
                """);

        assertThat(new ConfigProviders(written).resolved())
                .isEqualTo(Map.of(
                        "two", "<hunter2 é$1|hunter2>",
                        "path", System.getenv("PATH"),
                        "once", "${env:PATH}",
                        "literal", "${HOME} $ {a:b}"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "a=${file:HERE/secrets:second} | secrets:second}', which cannot be resolved: there is no such key",
                "a=${file:HERE/gone:first} | gone: no such file or directory",
                "a=${file:HERE/latin-1:a} | line 1 is not UTF-8",
                "a=${dir:HERE/mounted:other} | mounted:other}', which cannot be resolved: there is no such file",
                "a=${dir:HERE/mounted:../secrets} | there is no such file",
                "a=${env:VARVE_UNSET} | 'a' has the placeholder '${env:VARVE_UNSET}', which cannot be resolved",
                "a=${env:PATH} & config.providers.env.param.allowlist.pattern=KAFKA_.* | allowlist.pattern' does not allow it",
                "a=${file:HERE/mounted/../secrets:first} & config.providers.file.param.allowed.paths=HERE/mounted | allowed.paths' does not allow it",
                "a=${dir:HERE:secrets} & config.providers.dir.param.allowed.paths=HERE/mounted | allowed.paths' does not allow it",
                "config.providers.file.param.allowed.paths=relative | allowed.paths cannot be used",
                "config.providers.env.param.allowlist.pattern=( | allowlist.pattern cannot be used",
                "config.providers.file.param.allowed.path=HERE | which has only 'config.providers.file.param.allowed.paths'",
                "config.providers.env.class=com.example.Vault | use org.apache.kafka.common.config.provider.FileConfigProvider",
                "ssl.key.password=${vault:hunter2} | ${vault:...}, but there is no such provider; add vault to config.providers",
                "a.jaas.config=user_a=\"${dir:HERE/mounted:empty}\" | empty}', which cannot be resolved: its value is empty",
                "a.jaas.config=user_a=\"${dir:HERE/mounted:quoted}\" | which a JAAS entry needs escaped",
                "num.partitions=${file:HERE/secrets:first} | num.partitions is '${file:",
                "listeners=${dir:HERE/mounted:password} | listeners has '${dir:",
                "listeners=A://:1,${dir:HERE/mounted:password} | listeners has 'A://:1,${dir:",
                "super.users=User:a;${dir:HERE/mounted:password} | super.users is 'User:a;${dir:",
                "listener.security.protocol.map=${dir:HERE/mounted:password}:SSL,${dir:HERE/mounted:password}:SSL | twice",
            })
    void anErrorNamesThePlaceholderAndNeverItsValue(String lines, String message) {
        assertThatThrownBy(() -> ServerConfig.of(read(lines)))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message)
                .message()
                .doesNotContainIgnoringCase("hunter2");
    }

    @Test
    void aResolvedPasswordIsUsedAndIsInNothingThatANodeShows() throws IOException {
        ServerConfig config = ServerConfig.of(read("""
                listeners=SASL_PLAINTEXT://127.0.0.1:1
                sasl.enabled.mechanisms=PLAIN
                listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \\
                  required user_ann="${dir:HERE/mounted:password}";
                ssl.key.password=${dir:HERE/mounted:password}
                unknown.to.varve=${dir:HERE/mounted:password}
                """));

        assertThat(config.clientListeners().get(0).protection().plainUsers())
                .hasEntrySatisfying(
                        "ann", password -> assertThat(password.value()).isEqualTo("hunter2"));
        assertThat(config.toString()).contains("unknown.to.varve").doesNotContain("hunter2");
    }
}
