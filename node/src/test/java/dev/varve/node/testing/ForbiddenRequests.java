package dev.varve.node.testing;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.requests.DescribeAclsRequest;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** For each API, a request about the topic, the group and the transactional id "private". */
public final class ForbiddenRequests {
    private static final String NAME = "private";

    private ForbiddenRequests() {}

    public static ApiMessage of(ApiKeys key, Uuid topicId, short version) throws Exception {
        ApiMessage request = key.messageType.newRequest();
        fill(request, topicId);
        return switch (key) {
            case PRODUCE -> ((ProduceRequestData) request).setAcks((short) 1).setTransactionalId(null);
            case DELETE_TOPICS ->
                new DeleteTopicsRequestData()
                        .setTopics(List.of(new DeleteTopicsRequestData.DeleteTopicState().setName(NAME)));
            case DESCRIBE_ACLS ->
                new DescribeAclsRequest.Builder(AclBindingFilter.ANY)
                        .build(version)
                        .data();
            case DELETE_ACLS ->
                new DeleteAclsRequestData()
                        .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY)));
            case CREATE_ACLS ->
                new CreateAclsRequestData()
                        .setCreations(List.of(CreateAclsRequest.aclCreation(new AclBinding(
                                new ResourcePattern(ResourceType.TOPIC, NAME, PatternType.PREFIXED),
                                new AccessControlEntry(
                                        "User:nobody", "*", AclOperation.ALL, AclPermissionType.ALLOW)))));
            case FIND_COORDINATOR -> new FindCoordinatorRequestData().setCoordinatorKeys(List.of(NAME));
            case OFFSET_FETCH ->
                new OffsetFetchRequestData()
                        .setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup().setGroupId(NAME)));
            case CONSUMER_GROUP_DESCRIBE -> new ConsumerGroupDescribeRequestData().setGroupIds(List.of(NAME));
            case CONSUMER_GROUP_HEARTBEAT ->
                ((ConsumerGroupHeartbeatRequestData) request)
                        .setMemberId("m")
                        .setMemberEpoch(1)
                        .setSubscribedTopicNames(List.of(NAME));
            case DESCRIBE_GROUPS -> new DescribeGroupsRequestData().setGroups(List.of(NAME));
            case DESCRIBE_TRANSACTIONS -> new DescribeTransactionsRequestData().setTransactionalIds(List.of(NAME));
            case DELETE_GROUPS -> new DeleteGroupsRequestData().setGroupsNames(List.of(NAME));
            case OFFSET_COMMIT -> ((OffsetCommitRequestData) request).setGenerationIdOrMemberEpoch(-1);
            default -> request;
        };
    }

    /** Names the private resource wherever the message has a name, and gives each of its arrays one entry. */
    private static void fill(Object message, Uuid topicId) throws Exception {
        for (Method setter : message.getClass().getMethods()) {
            String field = setter.getName();
            if (field.matches("set(Name|Topic|GroupId|ResourceName|(V3AndBelow)?TransactionalId)")
                    && setter.getParameterTypes()[0] == String.class) {
                setter.invoke(message, NAME);
            } else if (field.equals("setTopicId")
                    && message.getClass().getName().matches(".*\\.(Produce|Fetch|OffsetCommit)Request.*")) {
                setter.invoke(message, topicId);
            } else if (field.equals("setResourceType")) {
                setter.invoke(message, (byte) 2);
            } else if (field.matches(
                    "set(Dirs|(V3AndBelow)?Topics|TopicData|Resources|Partitions|PartitionData|PartitionIndexes|Deletions|Members|Markers|Entries)")) {
                setter.invoke(message, oneOf(setter.getGenericParameterTypes()[0], topicId));
            }
        }
    }

    private static Object oneOf(Type collection, Uuid topicId) throws Exception {
        Type list = collection instanceof Class<?> keyed ? keyed.getGenericSuperclass() : collection;
        Class<?> type = (Class<?>) ((ParameterizedType) list).getActualTypeArguments()[0];
        Object entry = type == Integer.class ? 0 : type.getConstructor().newInstance();
        fill(entry, topicId);
        if (!(collection instanceof Class<?> keyed)) {
            return List.of(entry);
        }
        Object entries = keyed.getConstructor().newInstance();
        Collection.class.getMethod("add", Object.class).invoke(entries, entry);
        return entries;
    }
}
