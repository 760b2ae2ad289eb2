package dev.varve.node.kafka.configs;

import dev.varve.node.config.GroupSetting;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.ValueType;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.MetadataImage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsSynonym;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Handles DescribeConfigs: each setting's value on this node, its source, and the synonyms that it overrides. */
public record DescribeConfigsHandler(ServerConfig config, ClusterState cluster)
        implements ApiHandler<DescribeConfigsRequestData> {
    /** One resource's settings count as this many entries against the heap limit. */
    private static final int SETTINGS_WEIGHT = 12;

    private record Described(
            String name,
            @Nullable String value,
            NodeDefaults.Source source,
            List<NodeDefaults.Entry> synonyms,
            ValueType.Kind kind,
            @Nullable String help,
            boolean fixed) {}

    @Override
    public void handle(DescribeConfigsRequestData request, RequestContext context) {
        DuplicateEntries.requireFew(request.resources().stream()
                .map(resource -> List.of(resource.resourceType(), resource.resourceName())));
        context.chargeEntries((request.includeSynonyms() ? 2L : 1L)
                * SETTINGS_WEIGHT
                * request.resources().size());
        DescribeConfigsResponseData response = new DescribeConfigsResponseData();
        for (DescribeConfigsResource resource : request.resources()) {
            DescribeConfigsResult result = new DescribeConfigsResult()
                    .setResourceType(resource.resourceType())
                    .setResourceName(resource.resourceName());
            List<String> wanted = resource.configurationKeys();
            try {
                ConfigResources.require(
                        context.access(),
                        AclOperation.DESCRIBE_CONFIGS,
                        resource.resourceType(),
                        resource.resourceName());
                result.setErrorMessage(null)
                        .setConfigs(describe(resource)
                                .filter(each -> wanted == null || wanted.isEmpty() || wanted.contains(each.name()))
                                .map(each -> toResult(each, request))
                                .toList());
            } catch (ApiException e) {
                result.setErrorCode(Errors.forException(e).code()).setErrorMessage(e.getMessage());
            }
            response.results().add(result);
        }
        context.reply(response);
    }

    private Stream<Described> describe(DescribeConfigsResource resource) {
        MetadataImage image = cluster.image();
        NodeDefaults defaults = image.defaultsFor(config);
        if (resource.resourceType() == ConfigResources.TOPIC) {
            TopicSettings settings = new TopicSettings(
                    ConfigResources.topic(image, resource.resourceName()).settings(), defaults);
            return Arrays.stream(TopicSetting.values())
                    .filter(TopicSetting::isForTopics)
                    .map(setting -> {
                        List<NodeDefaults.Entry> entries = settings.entries(setting);
                        return new Described(
                                setting.key(),
                                settings.get(setting),
                                entries.get(0).source(),
                                entries,
                                setting.type().kind(),
                                setting.help(),
                                false);
                    });
        }
        if (resource.resourceType() == ConfigResources.GROUP) {
            Map<String, String> own = image.settingsOfGroup(ConfigResources.group(resource.resourceName()));
            return Arrays.stream(GroupSetting.values()).map(setting -> ofGroup(setting, own, defaults));
        }
        int scope = ConfigResources.scope(resource.resourceType(), resource.resourceName());
        if (scope == MetadataImage.WHOLE_CLUSTER) {
            NodeDefaults clusters = new NodeDefaults(Map.of(), defaults.cluster(), Map.of());
            return new TreeSet<>(defaults.cluster().keySet()).stream().map(name -> ofNode(name, clusters));
        }
        if (scope != config.nodeId()) {
            throw new InvalidRequestException(
                    "This is node %d; ask node %d for its settings.".formatted(config.nodeId(), scope));
        }
        Set<String> names = new TreeSet<>(ServerConfig.fixedKeys());
        names.add(NodeDefaults.DISK_BUDGET);
        Arrays.stream(TopicSetting.values()).forEach(setting -> names.addAll(setting.nodeKeys()));
        names.addAll(defaults.node().keySet());
        names.addAll(defaults.cluster().keySet());
        return names.stream().map(name -> ofNode(name, defaults));
    }

    private Described ofGroup(GroupSetting setting, Map<String, String> own, NodeDefaults defaults) {
        List<NodeDefaults.Entry> synonyms = Stream.concat(
                        Stream.ofNullable(own.get(setting.key()))
                                .map(value -> new NodeDefaults.Entry(setting.key(), value, NodeDefaults.Source.GROUP)),
                        ofNode(setting.nodeKey(), defaults).synonyms().stream())
                .toList();
        return new Described(
                setting.key(),
                Integer.toString(config.groups().consumers().valueOf(setting, own)),
                synonyms.get(0).source(),
                synonyms,
                ValueType.Kind.INT,
                null,
                false);
    }

    /** Each name shows what was set under it. Otherwise it shows the value in force, or null where Kafka does. */
    private Described ofNode(String name, NodeDefaults defaults) {
        TopicSetting setting = TopicSetting.withNodeKey(name).orElse(null);
        List<NodeDefaults.Entry> synonyms = setting != null
                ? new TopicSettings(Map.of(), defaults).entries(setting)
                : new ArrayList<>(defaults.entries(List.of(name)));
        Optional.ofNullable(config.builtIn().get(name))
                .ifPresent(value -> synonyms.add(new NodeDefaults.Entry(name, value, NodeDefaults.Source.BUILT_IN)));
        Optional<NodeDefaults.Entry> own = synonyms.stream()
                .filter(entry -> entry.name().equals(name)
                        && (entry.source() != NodeDefaults.Source.BUILT_IN || synonyms.size() == 1))
                .findFirst();
        EffectiveSettings effective = new EffectiveSettings(config, cluster.image());
        return new Described(
                name,
                effective
                        .overriding(name)
                        .or(() -> own.map(NodeDefaults.Entry::value))
                        .or(() -> effective.whenUnset(name))
                        .orElse(null),
                own.map(NodeDefaults.Entry::source).orElse(NodeDefaults.Source.BUILT_IN),
                synonyms,
                setting == null ? ValueType.Kind.STRING : setting.type().kind(),
                setting == null ? null : setting.help(),
                ServerConfig.fixedKeys().contains(name));
    }

    private static DescribeConfigsResourceResult toResult(Described described, DescribeConfigsRequestData request) {

        DescribeConfigsResourceResult result = new DescribeConfigsResourceResult()
                .setName(described.name())
                .setValue(described.value())
                .setConfigSource(ConfigResources.codeOf(described.source()))
                .setReadOnly(described.fixed())
                .setConfigType(ConfigResources.codeOf(described.kind()))
                .setDocumentation(request.includeDocumentation() ? described.help() : null);
        for (NodeDefaults.Entry entry :
                request.includeSynonyms() ? described.synonyms() : List.<NodeDefaults.Entry>of()) {
            result.synonyms()
                    .add(new DescribeConfigsSynonym()
                            .setName(entry.name())
                            .setValue(entry.value())
                            .setSource(ConfigResources.codeOf(entry.source())));
        }
        return result;
    }
}
