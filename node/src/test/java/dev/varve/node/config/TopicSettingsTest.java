package dev.varve.node.config;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.retention.RetentionPolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicSettingsTest {
    @Test
    void storesValuesInOneSpelling() {
        assertThat(TopicSettings.validate(Map.of("retention.ms", " +007 ", "cleanup.policy", "Compact, DELETE")))
                .isEqualTo(Map.of("retention.ms", "7", "cleanup.policy", "compact,delete"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            log.retention.ms          | 1    | 'log.retention.ms' is not a topic setting; use retention.ms
            retension.ms              | 1    | 'retension.ms' is not a topic setting; the nearest is retention.ms
            retention.ms              | 1h   | retention.ms is '1h', but must be a whole number
            segment.bytes             | 1023 | segment.bytes is '1023', but must be at least 1024
            segment.index.bytes       | 23   | segment.index.bytes is '23', but must be at least 24
            flush.messages            | 0    | flush.messages is '0', but must be at least 1
            retention.slack.ratio     | 0    | retention.slack.ratio is '0', but must be a number from 0.01 to 1, or -1
            remote.storage.enable     | true | remote.storage.enable is 'true', but must be false, because Varve has no tiered storage
            min.cleanable.dirty.ratio | NaN   | min.cleanable.dirty.ratio is 'NaN', but must be a number from 0 to 1
            """)
    void refusesWithTheFix(String key, String value, String message) {
        assertThatThrownBy(() -> TopicSettings.validate(Map.of(key, value))).hasMessage(message);
    }

    @Test
    void theTopicComesFirstThenTheNodeTheClusterAndTheFile() {
        Map<String, String> file = Map.of("log.retention.ms", "4");
        Map<String, String> cluster = Map.of("log.retention.hours", "3");
        Map<String, String> node = Map.of("log.retention.hours", "9", "log.retention.minutes", "2");

        assertThat(Stream.of(
                                new TopicSettings(Map.of("retention.ms", "1"), new NodeDefaults(node, cluster, file)),
                                new TopicSettings(Map.of(), new NodeDefaults(node, cluster, file)),
                                new TopicSettings(Map.of(), new NodeDefaults(Map.of(), cluster, file)),
                                new TopicSettings(Map.of(), new NodeDefaults(Map.of(), Map.of(), file)),
                                new TopicSettings(Map.of(), NodeDefaults.NONE))
                        .map(settings -> settings.retention().timeMs()))
                .containsExactly(1L, 120_000L, 10_800_000L, 4L, 604_800_000L);
    }

    @Test
    void aTopicThatOnlyCompactsHasNoLimits() {
        RetentionPolicy policy = new TopicSettings(
                        Map.of("cleanup.policy", "compact", "retention.bytes", "5"), NodeDefaults.NONE)
                .retention();

        assertThat(policy.limitsTime() || policy.limitsBytes()).isFalse();
        assertThat(policy.compaction()).isNotNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
    retention.ms        | 1    | 'retention.ms' is not a setting of a node; use log.retention.ms
    log.retension.hours | 1    | 'log.retension.hours' is not a setting of a node; the nearest is log.retention.hours
    log.dirs            | /srv | log.dirs cannot change while a node runs; set it in the node's file
    queued.max.requests | 5    | 'queued.max.requests' would have no effect in Varve
    max.connections     | 5    | max.connections cannot change while a node runs; set it in the node's file
    log.roll.hours      | 0    | log.roll.hours is '0', but must be at least 1
    """)
    void refusesAChangeToANodeWithTheFix(String key, String value, String message) {
        assertThatThrownBy(() -> NodeDefaults.validate(Map.of(key, value))).hasMessage(message);
    }

    /** {@code -Dvarve.rewriteManual} brings the manual up to date. */
    @Test
    void theManualsTablesAreMadeFromTheCode() throws IOException {
        Path page = Path.of("../docs/configuration.md");
        String manual = Files.readString(page);
        String expected = manual;
        for (TopicSetting.Group group : TopicSetting.Group.values()) {
            String table = Arrays.stream(TopicSetting.values())
                    .filter(setting -> setting.group() == group)
                    .map(TopicSettingsTest::row)
                    .collect(joining(
                            "",
                            "| On a topic | On a node | Default | Values | Meaning |\n| --- | --- | --- | --- | --- |\n",
                            ""));
            String mark = "<!-- Made from TopicSetting: " + group + " -->\n";
            assertThat(manual).contains(mark);
            expected =
                    expected.replaceFirst(Pattern.quote(mark) + "(\\|.*\n)*", Matcher.quoteReplacement(mark + table));
        }
        if (Boolean.getBoolean("varve.rewriteManual")) {
            Files.writeString(page, expected);
        }

        assertThat(page).hasContent(expected);
    }

    private static String row(TopicSetting setting) {
        assertThat(setting.normalise(setting.key(), setting.defaultValue())).isEqualTo(setting.defaultValue());
        return "| %s | %s | %s | %s | %s |\n"
                .formatted(
                        setting.isForTopics() ? "`" + setting.key() + "`" : "",
                        setting.nodeKeys().stream().map(key -> "`" + key + "`").collect(joining(", ")),
                        setting.defaultValue().equals(Long.toString(Long.MAX_VALUE))
                                ? "no limit"
                                : setting.defaultValue(),
                        setting.type().range(),
                        setting.help());
    }
}
