package dev.varve.node.kafka.configs;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.ValueType;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.Text;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.resource.ResourceType;

/** What the requests about settings have in common: Kafka's codes, and the names of topics and nodes. */
public final class ConfigResources {
    static final byte TOPIC = 2;
    static final byte BROKER = 4;
    static final byte GROUP = 32;

    private ConfigResources() {}

    public static byte codeOf(NodeDefaults.Source source) {
        return switch (source) {
            case TOPIC -> 1;
            case GROUP -> 8;
            case NODE -> 2;
            case CLUSTER -> 3;
            case FILE -> 4;
            case BUILT_IN -> 5;
        };
    }

    static byte codeOf(ValueType.Kind kind) {
        return switch (kind) {
            case BOOLEAN -> 1;
            case STRING -> 2;
            case INT -> 3;
            case LONG -> 5;
            case DOUBLE -> 6;
            case LIST -> 7;
        };
    }

    static TopicImage topic(MetadataImage image, String name) {
        TopicNames.requireLegal(name);
        return image.topic(name)
                .orElseThrow(() -> new UnknownTopicOrPartitionException("The topic '" + name + "' does not exist."));
    }

    static String group(String name) {
        if (name.isEmpty() || name.length() > ClientInfo.MAX_NAME_CHARS) {
            throw new InvalidRequestException(
                    "A group's name must have 1 to %d characters.".formatted(ClientInfo.MAX_NAME_CHARS));
        }
        return name;
    }

    /** A node's id, or {@link MetadataImage#WHOLE_CLUSTER} for the empty name. */
    static int scope(byte type, String name) {
        if (type != BROKER) {
            throw new InvalidRequestException("Varve has settings only for topics, groups and brokers.");
        }
        if (!name.matches("[0-9]{0,9}")) {
            throw new InvalidRequestException(Text.quote(name) + " is not the id of a node.");
        }
        return name.isEmpty() ? MetadataImage.WHOLE_CLUSTER : Integer.parseInt(name);
    }

    static void require(Access access, AclOperation operation, byte type, String name) {
        switch (type) {
            case TOPIC -> access.require(operation, ResourceType.TOPIC, name);
            case GROUP -> access.require(operation, ResourceType.GROUP, name);
            default -> access.require(operation, ResourceType.CLUSTER, Access.CLUSTER);
        }
    }

    /** Only this node knows the defaults in its file. Any other mistake is left to the controller, which reports them in Kafka's order. */
    public static void requireWorkable(Supplier<Map<String, String>> own, NodeDefaults defaults) {
        Map<String, String> valid;
        try {
            valid = TopicSettings.validate(own.get());
        } catch (ConfigException reportedLater) {
            return;
        }
        try {
            new TopicSettings(valid, defaults).requireWorkable();
        } catch (ConfigException e) {
            throw new InvalidConfigurationException(e.getMessage());
        }
    }
}
