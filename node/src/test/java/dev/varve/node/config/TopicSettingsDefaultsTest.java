package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.retention.RetentionPolicy;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopicSettingsDefaultsTest {
    private static final String SOURCE = "retention.timestamp.source";
    private static final String SLACK = "retention.slack.ratio";

    @Test
    void recordsAgeFromArrivalUnlessKafkasRulesOrRecordAreAskedFor() {
        assertThat(topic(Map.of()).retention().byArrival()).isTrue();
        assertThat(topic(Map.of(SOURCE, "record")).retention().byArrival()).isFalse();
        assertThat(topic(Map.of(SLACK, "-1")).retention().byArrival()).isFalse();
        assertThat(underCluster(Map.of("log." + SLACK, "-1")).get(TopicSetting.RETENTION_TIMESTAMP_SOURCE))
                .isEqualTo("record");
    }

    @Test
    void anExplicitArrivalKeepsItsBackfillUnderKafkasRulesToo() {
        assertThat(topic(Map.of(SLACK, "-1", SOURCE, "arrival")).retention().byArrival())
                .isTrue();
    }

    @Test
    void theToolsJudgeByTheSourceThatTheReplicaUses() {
        assertThat(asTheToolsSeeIt(Map.of(), Map.of()).byArrival()).isTrue();
        assertThat(asTheToolsSeeIt(Map.of(SOURCE, "record"), Map.of()).byArrival())
                .isFalse();
        assertThat(asTheToolsSeeIt(Map.of(), Map.of(SLACK, "-1")).byArrival()).isFalse();
        assertThat(asTheToolsSeeIt(Map.of(SLACK, "-1"), Map.of(SLACK, "0.1")).byArrival())
                .isTrue();
        assertThat(asTheToolsSeeIt(Map.of(SOURCE, "arrival"), Map.of(SLACK, "-1"))
                        .byArrival())
                .isTrue();
    }

    @Test
    void aReplicaThatNamesNoSourceIsFromBeforeArrivalWasTheDefault() {
        assertThat(TopicSettings.fromReplica(Map.of("retention.ms", "5"), Map.of())
                        .retention()
                        .byArrival())
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"log.retention.ms", "log.retention.minutes", "log.retention.hours"})
    void aDefaultOfZeroIsRefusedInTheFileAndInTheMetadata(String key) {
        String message = key + " is '0', but must be at least 1, or -1 to keep records for ever";

        assertThatThrownBy(() -> ServerConfig.of(Map.of("node.id", "1", "log.dirs", "/data", key, "0")))
                .hasMessage(message);
        assertThatThrownBy(() -> NodeDefaults.validate(Map.of(key, "0"))).hasMessage(message);
        assertThatThrownBy(() -> NodeDefaults.validate(Map.of(key, "+00"))).hasMessageContaining("for ever");
        assertThat(NodeDefaults.validate(Map.of(key, "-1"))).containsEntry(key, "-1");
    }

    @Test
    void aTopicMayStillAskForZero() {
        assertThat(topic(TopicSettings.validate(Map.of("retention.ms", "0")))
                        .retention()
                        .timeMs())
                .isZero();
    }

    @Test
    void aDefaultOfZeroThatIsAlreadyStoredCountsAsNotSet() {
        assertThat(underCluster(Map.of("log.retention.ms", "0", "log.retention.hours", "2"))
                        .retention()
                        .timeMs())
                .isEqualTo(7_200_000);
        assertThat(underCluster(Map.of("log.retention.hours", "0")).retention().timeMs())
                .isEqualTo(604_800_000);
    }

    private static RetentionPolicy asTheToolsSeeIt(Map<String, String> own, Map<String, String> changes) {
        return TopicSettings.fromReplica(topic(own).forTools(), changes).retention();
    }

    private static TopicSettings topic(Map<String, String> own) {
        return new TopicSettings(own, NodeDefaults.NONE);
    }

    private static TopicSettings underCluster(Map<String, String> defaults) {
        return new TopicSettings(Map.of(), new NodeDefaults(Map.of(), defaults, Map.of()));
    }
}
