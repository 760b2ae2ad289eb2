package dev.varve.node.http;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.report.retention.Explainer;
import dev.varve.node.report.retention.Explanation;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.util.Json;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Previews and applies changes to a topic's retention. A change that would delete records needs the caller's
 * confirmation.
 */
record RetentionRoutes(HttpServices services) {
    private static final long CONTROLLER_MS = 10_000;
    private static final Set<TopicSetting> KEEP_MORE_WHEN_RAISED = Set.of(
            TopicSetting.RETENTION_MS,
            TopicSetting.RETENTION_BYTES,
            TopicSetting.RETENTION_MIN_MS,
            TopicSetting.DELETE_RETENTION_MS,
            TopicSetting.MIN_COMPACTION_LAG_MS,
            TopicSetting.MAX_COMPACTION_LAG_MS);

    /**
     * The body of a request.
     *
     * @param settings the new values, where null restores the default
     * @param confirmation the token of a dry run, which confirms only what that dry run showed
     * @param confirmDeletion confirms whatever the change deletes
     */
    record Change(
            @Nullable Map<String, @Nullable String> settings,
            @Nullable String confirmation,
            boolean confirmDeletion) {}

    /**
     * What a change would delete.
     *
     * @param settings the values that would be in force
     * @param complete whether every replica answered
     * @param bytes what would be freed once the change has taken effect, on the replicas that answered
     * @param partitions those that would lose records
     * @param confirmation null if the change is harmless, and otherwise a digest of what it would delete
     */
    record DryRun(
            Map<String, String> settings,
            boolean complete,
            boolean deletes,
            long bytes,
            List<String> limits,
            List<Loss> partitions,
            @Nullable String confirmation) {}

    record Loss(int partition, @JsonUnwrapped Explanation.DryRun effect) {}

    static boolean isChangeable(TopicSetting setting) {
        return setting.isForTopics() && setting.group() == TopicSetting.Group.RETENTION;
    }

    DryRun dryRun(HttpRequest request) {
        return dryRun(services.topic(request), request.body(Change.class));
    }

    DryRun apply(HttpRequest request) {
        TopicImage topic = services.topic(request);
        Change change = request.body(Change.class);
        DryRun dryRun = dryRun(topic, change);
        requireConfirmation(change, dryRun);
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        ControllerCommand.AlterSettings.Builder alter =
                command.getAlterSettingsBuilder().setTopicId(Protos.toProto(topic.id()));
        dryRun.settings()
                .forEach((name, value) -> alter.addChangesBuilder()
                        .setName(name)
                        .setValue(value)
                        .setOperation(
                                requireNonNull(change.settings()).get(name) == null
                                        ? ControllerCommand.Operation.DELETE
                                        : ControllerCommand.Operation.SET));
        ControllerReply reply =
                services.controller().execute(command.build(), CONTROLLER_MS).join();
        if (reply.getErrorCode() != 0) {
            throw ControllerClient.isTransient(reply)
                    ? HttpException.unavailable(reply.getErrorMessage())
                    : HttpException.badRequest(reply.getErrorMessage());
        }
        return dryRun;
    }

    private static void requireConfirmation(Change change, DryRun dryRun) {
        String needed = dryRun.confirmation();
        if (needed == null || needed.equals(change.confirmation())) {
            return;
        }
        if (change.confirmation() != null) {
            throw new HttpException(409, "this would no longer delete what that dry run showed; make another");
        }
        if (!change.confirmDeletion()) {
            throw new HttpException(
                    409,
                    (dryRun.deletes()
                                    ? "this would delete records now"
                                    : "not every replica could be asked what this would delete")
                            + "; send the confirmation of a dry run, or confirmDeletion: true");
        }
    }

    private DryRun dryRun(TopicImage topic, Change change) {
        Map<String, String> settings = resolve(topic, change);
        List<PartitionReport> reports = services.reportsOf(topic, settings);
        List<Loss> losses = new ArrayList<>();
        List<String> limits = List.of();
        for (int index = 0; index < reports.size(); index++) {
            Explanation explanation = Explainer.explain(reports.get(index), OptionalLong.empty(), true);
            Explanation.DryRun effect = explanation.wouldDelete();
            limits = limits.isEmpty() ? explanation.limits() : limits;
            if (effect != null && (effect.atMostOffset() > effect.fromOffset() || effect.compactsBelow() != null)) {
                losses.add(new Loss(index, effect));
            }
        }
        boolean complete = reports.stream().allMatch(PartitionReport::isComplete);
        boolean harmless = losses.isEmpty() && (complete || keepsAsMuch(services.settingsOf(topic), settings));
        return new DryRun(
                settings,
                complete,
                !losses.isEmpty(),
                losses.stream().mapToLong(loss -> loss.effect().bytes()).sum(),
                limits,
                losses,
                harmless ? null : digestOf(topic, settings, complete, losses));
    }

    /** Whether the new values keep every record that the present ones keep, whatever the replicas hold. */
    private static boolean keepsAsMuch(TopicSettings now, Map<String, String> changed) {
        return changed.entrySet().stream().allMatch(change -> {
            TopicSetting setting = TopicSettings.require(change.getKey());
            String before = now.get(setting);
            return change.getValue().equals(before)
                    || (KEEP_MORE_WHEN_RAISED.contains(setting) && limitOf(change.getValue()) >= limitOf(before));
        });
    }

    private static long limitOf(String value) {
        long limit = Long.parseLong(value);
        return limit == RetentionPolicy.NO_LIMIT ? Long.MAX_VALUE : limit;
    }

    /**
     * The confirmation token. It covers how far each partition would be deleted or compacted, but not the log start,
     * which may move on harmlessly between the dry run and the change.
     */
    private static String digestOf(
            TopicImage topic, Map<String, String> settings, boolean complete, List<Loss> losses) {
        List<String> reach = losses.stream()
                .map(loss -> "%d %d %d %s"
                        .formatted(
                                loss.partition(),
                                loss.effect().toOffset(),
                                loss.effect().atMostOffset(),
                                loss.effect().compactsBelow()))
                .toList();
        return UUID.nameUUIDFromBytes(Json.line(List.of(topic.id(), settings, complete, reach)))
                .toString();
    }

    /** The value that each setting of the change would have. */
    private Map<String, String> resolve(TopicImage topic, Change change) {
        Map<String, @Nullable String> typed = change.settings();
        if (typed == null || typed.isEmpty()) {
            throw HttpException.badRequest("the body names no settings to change");
        }
        Map<String, String> own = new HashMap<>(topic.settings());
        for (String name : typed.keySet()) {
            if (!isChangeable(TopicSettings.require(name))) {
                throw HttpException.badRequest(name + " is not a retention setting");
            }
            String value = typed.get(name);
            own.remove(name);
            own.putAll(value == null ? Map.of() : Units.expand(Map.of(name, value)));
        }
        TopicSettings after = new TopicSettings(
                        TopicSettings.validate(own), services.settingsOf(topic).defaults())
                .requireWorkable();
        return typed.keySet().stream().collect(toMap(name -> name, name -> after.get(TopicSettings.require(name))));
    }
}
