package dev.varve.node.coordinator.group;

import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.EnrolmentGate;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.replica.transaction.ProducerFence;
import dev.varve.storage.transaction.OpenTransaction;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * Takes offsets and markers of transactions for a shard. The shard is its partition's only writer, so it applies the
 * rules that a replica applies to other topics: the {@link EnrolmentGate}, and those of {@link MarkerWrite}.
 */
final class TransactionalOffsets implements EnrolmentGate.Owner<TransactionalOffsets.Commit> {
    record Commit(GroupRequest.CommitInTransaction request, CompletableFuture<Optional<Enrolment.Refused>> result) {}

    private final ShardHost host;
    private final StagedOffsets staged;
    private final Function<GroupRequest.CommitInTransaction, Group> admission;
    private final EnrolmentGate<Commit> gate = new EnrolmentGate<>(this);

    /** {@code admission} returns the request's group, or throws if the group refuses it. */
    TransactionalOffsets(
            ShardHost host, StagedOffsets staged, Function<GroupRequest.CommitInTransaction, Group> admission) {
        this.host = host;
        this.staged = staged;
        this.admission = admission;
    }

    CompletableFuture<Optional<Enrolment.Refused>> commit(GroupRequest.CommitInTransaction request) {
        Commit commit = new Commit(request, new CompletableFuture<>());
        gate.submit(request.request().producerId(), request.request().producerEpoch(), commit);
        return commit.result();
    }

    void onAnswer(EnrolmentGate.Question question, Enrolment.Answer answer) {
        gate.onAnswer(question, answer);
    }

    /** A marker is taken whatever state its groups are in. */
    MarkerResult writeMarker(MarkerWrite write) {
        Optional<MarkerResult> objection = write.objection(
                fenceOf(write.marker().producerId()), host.context().logEnd());
        if (objection.isPresent()) {
            return objection.get();
        }
        gate.onMarker(write);
        staged.end(write.marker(), host.memory()::add);
        host.context().writeMarker(write.marker());
        return new MarkerResult.Written();
    }

    @Override
    public ProducerFence fenceOf(long producerId) {
        return staged.fenceOf(producerId);
    }

    @Override
    public void ask(Commit commit, EnrolmentGate.Question question) {
        commit.request()
                .enrolment()
                .ask(answer -> host.context().post(new GroupRequest.EnrolmentAnswered(question, answer)));
    }

    @Override
    public void admit(List<Commit> commits) {
        for (Commit commit : commits) {
            try {
                stage(commit.request(), admission.apply(commit.request()));
                commit.result().complete(Optional.empty());
            } catch (ApiException refusal) {
                commit.result().completeExceptionally(refusal);
            }
        }
    }

    private void stage(GroupRequest.CommitInTransaction commit, Group group) {
        var batch = new OpenTransaction(
                commit.request().producerId(),
                commit.request().producerEpoch(),
                host.context().logEnd().offset());
        List<SimpleRecord> records = new ArrayList<>();
        commit.offsets().forEach((partition, offset) -> {
            host.memory().add(group, staged.stage(batch, group, partition, offset));
            records.add(GroupRecords.offset(group.id, partition, offset, host.wallClockMs()));
        });
        host.context().writeInTransaction(batch.producerId(), batch.producerEpoch(), records);
    }

    @Override
    public void refuse(Commit commit, Enrolment.Refused refusal) {
        commit.result().complete(Optional.of(refusal));
    }
}
