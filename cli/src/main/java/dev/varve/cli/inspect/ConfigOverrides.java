package dev.varve.cli.inspect;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --set} options: topic settings for a dry run, in place of those in force. Nothing is changed. */
final class ConfigOverrides {
    @Option(
            names = {"--set", "--config"},
            paramLabel = "NAME=VALUE",
            description = "Go by this setting, without changing anything. May be repeated.")
    private Map<String, String> typed = new LinkedHashMap<>();

    @Option(names = "--retention-ms", paramLabel = "DURATION", description = "Short for --set retention.ms=DURATION.")
    private @Nullable String time;

    @Option(names = "--retention-bytes", paramLabel = "SIZE", description = "Short for --set retention.bytes=SIZE.")
    private @Nullable String bytes;

    Map<String, String> settings() {
        Map<String, String> all = new LinkedHashMap<>(typed);
        Optional.ofNullable(time).ifPresent(value -> all.put(TopicSetting.RETENTION_MS.key(), value));
        Optional.ofNullable(bytes).ifPresent(value -> all.put(TopicSetting.RETENTION_BYTES.key(), value));
        Map<String, String> checked = Units.expand(all);
        checked.replaceAll(TopicSettings::validateOne);
        return checked;
    }
}
