package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.util.HumanFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            retention.ms    | 7d      | 604800000
            retention.ms    | 1h 30m  | 5400000
            retention.ms    | 1.5S    | 1500
            retention.ms    | 250ms   | 250
            retention.ms    | -1      | -1
            retention.bytes | 10GiB   | 10737418240
            retention.bytes | 10 gb   | 10000000000
            segment.bytes   | 0.5 MiB | 524288
            cleanup.policy  | 7d      | 7d
            """)
    void expandsWhatHasOneMeaning(String key, String typed, String expected) {
        assertThat(Units.expand(Map.of(key, typed))).containsEntry(key, expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            retention.ms    | 1M
            retention.ms    | 1,5h
            retention.ms    | 1h30
            retention.ms    | 10GiB
            retention.ms    | 99999999999999w
            retention.bytes | 10G
            retention.bytes | 10Gb
            retention.bytes | 1,000
            retention.bytes | 7d
            """)
    void refusesWhatHasTwoOrNone(String key, String typed) {
        assertThatThrownBy(() -> Units.expand(Map.of(key, typed)))
                .hasMessageStartingWith(key + " is '" + typed + "', but ");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1772323200000",
                "2026-03-01",
                "2026-03-01T00:00:00Z",
                "2026-03-01 00:00:00Z",
                "2026-03-01T01:00+01:00",
                "10m ago"
            })
    void readsATimeInEachForm(String typed) {
        assertThat(Units.time("--time", typed, 1_772_323_800_000L)).isEqualTo(1_772_323_200_000L);
    }

    @Test
    void readsBackWhatTheToolsPrint() {
        for (long ms : List.of(5L, 1500L, 90_000L, 5_400_000L, 90_000_000L)) {
            assertThat(Units.duration("printed", HumanFormat.duration(ms))).isEqualTo(ms);
        }
        for (long bytes : List.of(0L, 1023L, 1536L, 10L << 30)) {
            assertThat(Units.size("printed", HumanFormat.size(bytes))).isEqualTo(bytes);
        }
    }
}
