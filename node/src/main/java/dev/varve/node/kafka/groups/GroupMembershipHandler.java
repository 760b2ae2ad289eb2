package dev.varve.node.kafka.groups;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.kafka.net.RequestContext;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;

/** JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
public record GroupMembershipHandler(CoordinatorClient<GroupCoordinatorShard> groups) {
    private static final int FIRST_JOIN_WITH_NULL_PROTOCOL = 7;
    private static final int FIRST_LEAVE_WITH_MEMBERS = 3;
    private static final int FIRST_SYNC_WITH_PROTOCOL = 5;

    public void join(JoinGroupRequestData request, RequestContext context) {
        ClientInfo caller = context.caller();
        context.replyWhen(ask(request.groupId(), new GroupRequest.Join(request, caller))
                .exceptionally(refusal -> new JoinGroupResponseData()
                        .setErrorCode(Errors.forException(refusal).code())
                        .setMemberId(request.memberId()))
                .thenApply(response ->
                        response.errorCode() != Errors.NONE.code() && caller.version() >= FIRST_JOIN_WITH_NULL_PROTOCOL
                                ? response.setProtocolName(null)
                                : response));
    }

    public void sync(SyncGroupRequestData request, RequestContext context) {
        if (context.version() >= FIRST_SYNC_WITH_PROTOCOL
                && (request.protocolType() == null || request.protocolName() == null)) {
            context.reply(new SyncGroupResponseData().setErrorCode(Errors.INCONSISTENT_GROUP_PROTOCOL.code()));
            return;
        }

        context.replyWhen(ask(request.groupId(), new GroupRequest.Sync(request)).exceptionally(refusal -> {
            // Clients do not expect COORDINATOR_LOAD_IN_PROGRESS here. They rejoin, and JoinGroup retries until the
            // load ends.
            Errors error = Errors.forException(refusal);
            return new SyncGroupResponseData()
                    .setErrorCode((error == Errors.COORDINATOR_LOAD_IN_PROGRESS ? Errors.REBALANCE_IN_PROGRESS : error)
                            .code());
        }));
    }

    public void heartbeat(HeartbeatRequestData request, RequestContext context) {
        CompletableFuture<Errors> outcome = request.groupId().isEmpty()
                ? completedFuture(Errors.INVALID_GROUP_ID)
                : groups.execute(request.groupId(), new GroupRequest.Heartbeat(request));
        // The member's session starts anew once the group is loaded, so there is nothing to tell it.
        context.replyWhen(outcome.thenApply(error -> new HeartbeatResponseData()
                .setErrorCode((error == Errors.COORDINATOR_LOAD_IN_PROGRESS ? Errors.NONE : error).code())));
    }

    public void leave(LeaveGroupRequestData request, RequestContext context) {
        boolean batched = context.version() >= FIRST_LEAVE_WITH_MEMBERS;
        List<MemberIdentity> leaving =
                batched ? request.members() : List.of(new MemberIdentity().setMemberId(request.memberId()));
        context.replyWhen(ask(request.groupId(), new GroupRequest.Leave(request.groupId(), leaving))
                .thenApply(left -> batched
                        ? new LeaveGroupResponseData().setMembers(left)
                        : new LeaveGroupResponseData().setErrorCode(left.get(0).errorCode()))
                .exceptionally(refusal -> new LeaveGroupResponseData()
                        .setErrorCode(Errors.forException(refusal).code())));
    }

    private <T> CompletableFuture<T> ask(String groupId, GroupRequest<T> request) {
        return groupId.isEmpty() ? failedFuture(Errors.INVALID_GROUP_ID.exception()) : groups.ask(groupId, request);
    }
}
