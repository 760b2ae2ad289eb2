package dev.varve.node.kafka.groups;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResultCollection;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** ListGroups, DescribeGroups and DeleteGroups. */
public record GroupAdminHandler(CoordinatorClient<GroupCoordinatorShard> groups) {
    private static final int FIRST_DESCRIBE_WITH_NOT_FOUND = 6;

    /** Lists the groups that are coordinated here. Clients ask every node. */
    public void list(ListGroupsRequestData request, RequestContext context) {
        Access access = context.access();
        List<CompletableFuture<List<ListedGroup>>> shards = groups.askAll(new GroupRequest.ListGroups()).stream()
                .map(shard ->
                        shard.exceptionallyCompose(refusal -> Errors.forException(refusal) == Errors.NOT_COORDINATOR
                                ? completedFuture(List.of())
                                : failedFuture(refusal)))
                .toList();
        context.replyWhen(Futures.all(shards)
                .thenApply(all -> new ListGroupsResponseData()
                        .setGroups(all.stream()
                                .flatMap(List::stream)
                                .filter(group -> access.mayListGroup(group.groupId())
                                        && passes(request.statesFilter(), group.groupState())
                                        && passes(request.typesFilter(), group.groupType()))
                                .toList()))
                .exceptionally(refusal -> new ListGroupsResponseData()
                        .setErrorCode(Errors.forException(refusal).code())));
    }

    private static boolean passes(List<String> filter, String value) {
        return filter.isEmpty()
                || filter.stream().anyMatch(wanted -> wanted.strip().equalsIgnoreCase(value));
    }

    public void describe(DescribeGroupsRequestData request, RequestContext context) {
        Access access = context.access();
        DuplicateEntries.requireFew(request.groups().stream());
        List<CompletableFuture<DescribedGroup>> described = request.groups().stream()
                .map(id -> (access.onGroup(AclOperation.DESCRIBE, id)
                                ? groups.ask(id, new GroupRequest.DescribeGroup(id))
                                : CompletableFuture.<Optional<DescribedGroup>>failedFuture(
                                        Errors.GROUP_AUTHORIZATION_FAILED.exception()))
                        .thenApply(found -> found.orElseGet(() -> missing(id, context.version())))
                        .thenApply(group ->
                                request.includeAuthorizedOperations() && group.errorCode() == Errors.NONE.code()
                                        ? group.setAuthorizedOperations(access.operationsOn(ResourceType.GROUP, id))
                                        : group)
                        .exceptionally(refusal -> new DescribedGroup()
                                .setGroupId(id)
                                .setErrorCode(Errors.forException(refusal).code())))
                .toList();
        context.replyWhen(Futures.all(described).thenApply(all -> new DescribeGroupsResponseData().setGroups(all)));
    }

    private static DescribedGroup missing(String id, short version) {
        DescribedGroup dead = new DescribedGroup().setGroupId(id).setGroupState("Dead");
        return version < FIRST_DESCRIBE_WITH_NOT_FOUND
                ? dead
                : dead.setErrorCode(Errors.GROUP_ID_NOT_FOUND.code())
                        .setErrorMessage("The group " + Text.quote(id) + " does not exist.");
    }

    public void delete(DeleteGroupsRequestData request, RequestContext context) {
        List<CompletableFuture<DeletableGroupResult>> results = request.groupsNames().stream()
                .distinct()
                .map(id -> (context.access().onGroup(AclOperation.DELETE, id)
                                ? groups.execute(id, new GroupRequest.DeleteGroup(id))
                                : completedFuture(Errors.GROUP_AUTHORIZATION_FAILED))
                        .thenApply(error ->
                                new DeletableGroupResult().setGroupId(id).setErrorCode(error.code())))
                .toList();
        context.replyWhen(Futures.all(results)
                .thenApply(all ->
                        new DeleteGroupsResponseData().setResults(new DeletableGroupResultCollection(all.iterator()))));
    }
}
