package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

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
            min.cleanable.dirty.ratio | NaN  | min.cleanable.dirty.ratio is 'NaN', but must be a number from 0 to 1
            """)
    void refusesWithTheFix(String key, String value, String message) {
        assertThatThrownBy(() -> TopicSettings.validate(Map.of(key, value))).hasMessage(message);
    }

    @ParameterizedTest
    @EnumSource
    void theManualHasARowThatMatchesEachSetting(TopicSetting setting) throws IOException {
        String value = setting.defaultValue().equals(Long.toString(Long.MAX_VALUE))
                ? "no limit"
                : "`" + setting.defaultValue() + "`";
        String row = "| `%s` | %s | `%s` |".formatted(setting.key(), value, String.join("`, `", setting.nodeKeys()));
        String[] halves =
                Files.readString(Path.of("../docs/configuration.md")).split("### Stored, and not applied", -1);

        assertThat(halves[setting.use() == TopicSetting.Use.APPLIED ? 0 : 1]).contains(row);
        assertThat(setting.normalise(setting.key(), setting.defaultValue())).isEqualTo(setting.defaultValue());
    }
}
