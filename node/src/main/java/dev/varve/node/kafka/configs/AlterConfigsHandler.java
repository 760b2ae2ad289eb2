package dev.varve.node.kafka.configs;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.ConsumerGroupPolicy;
import dev.varve.node.config.GroupSetting;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.controller.SettingChanges;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** AlterConfigs, which replaces all of a resource's settings, and IncrementalAlterConfigs, which edits them. */
public record AlterConfigsHandler(ServerConfig config, ClusterState cluster, ControllerClient controller) {
    private static final int TIMEOUT_MS = 20_000;

    private record Resource(byte type, String name) {}

    private record Edit(
            String name, int operation, @Nullable String value) {}

    private record Asked(Resource resource, List<Edit> edits) {}

    private record Result(Resource resource, ControllerReply reply) {}

    public void replace(AlterConfigsRequestData request, RequestContext context) {
        List<Asked> asked = request.resources().stream()
                .map(each -> new Asked(
                        new Resource(each.resourceType(), each.resourceName()),
                        each.configs().stream()
                                .map(edit -> new Edit(edit.name(), ControllerCommand.Operation.SET_VALUE, edit.value()))
                                .toList()))
                .toList();
        context.replyWhen(alter(context.access(), asked, true, request.validateOnly())
                .thenApply(results -> new AlterConfigsResponseData()
                        .setResponses(results.stream()
                                .map(result -> new AlterConfigsResponseData.AlterConfigsResourceResponse()
                                        .setResourceType(result.resource().type())
                                        .setResourceName(result.resource().name())
                                        .setErrorCode((short) result.reply().getErrorCode())
                                        .setErrorMessage(TopicCommands.messageOf(result.reply())))
                                .toList())));
    }

    public void edit(IncrementalAlterConfigsRequestData request, RequestContext context) {
        List<Asked> asked = request.resources().stream()
                .map(each -> new Asked(
                        new Resource(each.resourceType(), each.resourceName()),
                        each.configs().stream()
                                .map(edit -> new Edit(edit.name(), edit.configOperation(), edit.value()))
                                .toList()))
                .toList();
        context.replyWhen(alter(context.access(), asked, false, request.validateOnly())
                .thenApply(results -> new IncrementalAlterConfigsResponseData()
                        .setResponses(results.stream()
                                .map(result -> new IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse()
                                        .setResourceType(result.resource().type())
                                        .setResourceName(result.resource().name())
                                        .setErrorCode((short) result.reply().getErrorCode())
                                        .setErrorMessage(TopicCommands.messageOf(result.reply())))
                                .toList())));
    }

    private CompletableFuture<List<Result>> alter(
            Access access, List<Asked> all, boolean replaceAll, boolean validateOnly) {
        Set<Resource> repeated = DuplicateEntries.among(all.stream().map(Asked::resource));
        return Futures.all(all.stream()
                .map(asked -> {
                    CompletableFuture<ControllerReply> reply;
                    try {
                        ConfigResources.require(
                                access,
                                AclOperation.ALTER_CONFIGS,
                                asked.resource().type(),
                                asked.resource().name());
                        if (repeated.contains(asked.resource())) {
                            throw new InvalidRequestException("The request names this resource twice.");
                        }
                        reply = controller.execute(
                                ControllerCommand.newBuilder()
                                        .setAlterSettings(commandFor(asked, replaceAll))
                                        .setValidateOnly(validateOnly)
                                        .build(),
                                TIMEOUT_MS);
                    } catch (ApiException e) {
                        reply = TopicCommands.refuse(Errors.forException(e), String.valueOf(e.getMessage()));
                    }
                    return reply.thenApply(answer -> new Result(asked.resource(), answer));
                })
                .toList());
    }

    private ControllerCommand.AlterSettings.Builder commandFor(Asked asked, boolean replaceAll) {
        ControllerCommand.AlterSettings.Builder command =
                ControllerCommand.AlterSettings.newBuilder().setReplaceAll(replaceAll);
        Resource resource = asked.resource();
        if (resource.type() == ConfigResources.TOPIC) {
            checkBeforeLookUp(asked);
            command.setTopicId(Protos.toProto(
                    ConfigResources.topic(cluster.image(), resource.name()).id()));
        } else if (resource.type() == ConfigResources.GROUP) {
            command.setGroup(ConfigResources.group(resource.name()));
        } else {
            command.setNodeId(ConfigResources.scope(resource.type(), resource.name()));
        }
        if (!DuplicateEntries.among(asked.edits().stream().map(Edit::name)).isEmpty()) {
            throw new InvalidRequestException("The request names a setting twice.");
        }
        for (Edit edit : asked.edits()) {
            if (edit.value() == null && edit.operation() != ControllerCommand.Operation.DELETE_VALUE) {
                throw new InvalidRequestException("The setting " + Text.quote(edit.name()) + " has no value.");
            }
            command.addChangesBuilder()
                    .setName(edit.name())
                    .setOperationValue(edit.operation())
                    .setValue(Objects.requireNonNullElse(edit.value(), ""));
        }
        if (command.hasGroup()) {
            checkForGroup(command);
        } else if (command.hasTopicId()) {
            ConfigResources.requireWorkable(
                    () -> SettingChanges.applyToTopic(
                            command.build(), ConfigResources.topic(cluster.image(), resource.name())),
                    cluster.image().defaultsFor(config));
        }
        return command;
    }

    private void checkForGroup(ControllerCommand.AlterSettings.Builder command) {
        cluster.image().require(FeatureLevel.CONSUMER_GROUPS, "a setting for a group");
        ConsumerGroupPolicy groups = config.groups().consumers();
        Map<String, String> after = new HashMap<>(
                command.getReplaceAll() ? Map.of() : cluster.image().settingsOfGroup(command.getGroup()));
        try {
            for (ControllerCommand.Change.Builder change : command.getChangesBuilderList()) {
                after.remove(GroupSetting.require(change.getName()).key());
                if (change.getOperation() == ControllerCommand.Operation.SET) {
                    after.put(
                            change.getName(),
                            change.setValue(groups.normalise(change.getName(), change.getValue()))
                                    .getValue());
                }
            }
            groups.requireHeartbeatsWithinSession(after, "");
        } catch (ConfigException e) {
            throw new InvalidConfigurationException(e.getMessage());
        }
    }

    /** Kafka names a bad setting even for a topic that does not exist. The controller checks again, with the topic's other settings. */
    private static void checkBeforeLookUp(Asked asked) {
        try {
            asked.edits().stream()
                    .filter(edit -> edit.operation() == ControllerCommand.Operation.APPEND_VALUE
                            || edit.operation() == ControllerCommand.Operation.SUBTRACT_VALUE)
                    .forEach(edit -> TopicSettings.require(edit.name()).requireList(edit.name()));
            TopicNames.requireLegal(asked.resource().name());
            for (Edit edit : asked.edits()) {
                if (edit.value() != null
                        && (edit.operation() == ControllerCommand.Operation.SET_VALUE
                                || edit.operation() == ControllerCommand.Operation.APPEND_VALUE)) {
                    TopicSettings.validate(Map.of(edit.name(), edit.value()));
                }
            }
        } catch (ConfigException e) {
            throw new InvalidConfigurationException(e.getMessage());
        }
    }
}
