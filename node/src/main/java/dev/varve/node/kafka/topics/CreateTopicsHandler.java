package dev.varve.node.kafka.topics;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.configs.ConfigResources;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.KafkaIds;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Protos;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidReplicaAssignmentException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicConfigs;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Handles CreateTopics. It checks the form of the request, and the controller checks it against the metadata. */
public record CreateTopicsHandler(ServerConfig config, TopicCommands topics)
        implements ApiHandler<CreateTopicsRequestData> {

    /** Each result lists the topic's settings, so a topic counts as this many entries against the heap limit. */
    private static final int SETTINGS_WEIGHT = 10;

    @Override
    public void handle(CreateTopicsRequestData request, RequestContext context) {
        context.chargeEntries((long) SETTINGS_WEIGHT * request.topics().size());
        Set<String> repeated = DuplicateEntries.among(request.topics().stream().map(CreatableTopic::name));
        Set<String> answered = new HashSet<>();
        List<CompletableFuture<CreatableTopicResult>> results = request.topics().stream()
                .filter(topic -> answered.add(topic.name()))
                .map(topic -> create(topic, repeated.contains(topic.name()), request, context.access()))
                .toList();
        context.replyWhen(Futures.all(results).thenApply(all -> {
            CreateTopicsResponseData response = new CreateTopicsResponseData();
            all.forEach(response.topics()::add);
            return response;
        }));
    }

    private CompletableFuture<CreatableTopicResult> create(
            CreatableTopic topic, boolean repeated, CreateTopicsRequestData request, Access access) {
        ControllerCommand.CreateTopic.Builder command =
                topics.withDefaults(topic.name(), topic.numPartitions(), topic.replicationFactor());
        CompletableFuture<ControllerReply> reply;
        try {
            if (repeated) {
                throw new InvalidRequestException("The request names this topic twice.");
            }
            if (!access.mayCreate(topic.name())) {
                throw new TopicAuthorizationException("No ACL allows " + access.principal() + " to create this topic.");
            }
            if (!topic.assignments().isEmpty()) {
                command.addAllPlacement(TopicCommands.toProto(placementOf(topic)))
                        .setPartitions(topic.assignments().size());
            }
            for (CreatableTopicConfig setting : topic.configs()) {
                if (setting.value() == null) {
                    throw new InvalidConfigurationException(
                            "The setting " + Text.quote(setting.name()) + " has no value.");
                }
                command.putSettings(setting.name(), setting.value());
            }
            ConfigResources.requireWorkable(
                    command::getSettingsMap, topics.cluster().image().defaultsFor(config));
            reply = topics.create(command.build(), request.validateOnly(), request.timeoutMs());
        } catch (ApiException e) {
            reply = TopicCommands.refuse(Errors.forException(e), String.valueOf(e.getMessage()));
        }
        return reply.thenApply(answer -> result(command.build(), answer, request.validateOnly()))
                .thenApply(
                        result -> access.allowsQuietly(AclOperation.DESCRIBE_CONFIGS, ResourceType.TOPIC, topic.name())
                                        || result.errorCode() != Errors.NONE.code()
                                ? result
                                : result.setConfigs(List.of())
                                        .setNumPartitions(-1)
                                        .setReplicationFactor((short) -1)
                                        .setTopicConfigErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code()));
    }

    private static List<List<Integer>> placementOf(CreatableTopic topic) {
        if (topic.numPartitions() != -1 || topic.replicationFactor() != -1) {
            throw new InvalidRequestException(
                    "With an assignment, the number of partitions and the replication factor must be -1.");
        }
        List<List<Integer>> placement = new ArrayList<>();
        for (int index = 0; index < topic.assignments().size(); index++) {
            CreatableReplicaAssignment assignment = topic.assignments().find(index);
            if (assignment == null) {
                throw new InvalidReplicaAssignmentException(
                        "The assignment must number its partitions from 0, and lacks " + index + ".");
            }
            placement.add(assignment.brokerIds());
        }
        return placement;
    }

    private CreatableTopicResult result(
            ControllerCommand.CreateTopic command, ControllerReply reply, boolean validateOnly) {
        CreatableTopicResult result = new CreatableTopicResult()
                .setName(command.getName())
                .setErrorCode((short) reply.getErrorCode())
                .setErrorMessage(TopicCommands.messageOf(reply));
        if (reply.getErrorCode() != Errors.NONE.code()) {
            return result;
        }
        TopicSettings settings = new TopicSettings(
                TopicSettings.validate(command.getSettingsMap()),
                topics.cluster().image().defaultsFor(config));
        Arrays.stream(TopicSetting.values())
                .filter(TopicSetting::isForTopics)
                .forEach(setting -> result.configs()
                        .add(new CreatableTopicConfigs()
                                .setName(setting.key())
                                .setValue(settings.get(setting))
                                .setConfigSource(ConfigResources.codeOf(
                                        settings.entries(setting).get(0).source()))));
        return result.setTopicId(
                        validateOnly ? Uuid.ZERO_UUID : KafkaIds.toKafka(Protos.fromProto(command.getTopicId())))
                .setNumPartitions(command.getPartitions())
                .setReplicationFactor((short) reply.getReplicationFactor());
    }
}
