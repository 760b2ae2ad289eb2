package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInputQueue;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.io.ReplicaIo;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.EnrolmentGate;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.replica.transaction.ProducerFence;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Applies the {@link EnrolmentGate} and the rules of {@link MarkerWrite} on a leader, and passes on what they allow. */
final class TransactionalWrites implements EnrolmentGate.Owner<Request.ProduceInTransaction> {
    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaIo io;
    private final ReplicaInputQueue inputs;
    private final PendingProduces produces;
    private final EnrolmentGate<Request.ProduceInTransaction> gate = new EnrolmentGate<>(this);

    /** The term in which the held writes came. */
    private int term;

    TransactionalWrites(Raft raft, ReplicaHost host, ReplicaIo io, ReplicaInputQueue inputs, PendingProduces produces) {
        this.raft = raft;
        this.host = host;
        this.io = io;
        this.inputs = inputs;
        this.produces = produces;
    }

    void produce(Request.ProduceInTransaction request) {
        if (!raft.acceptsWrites()) {
            request.discard();
            return;
        }
        term = raft.term();
        Batch batch = request.batch();
        gate.submit(batch.producerId(), batch.producerEpoch(), request);
    }

    void onAnswer(ReplicaEvent.EnrolmentAnswered answered) {
        // A replica that has opened again numbers its questions from the start, but never leads the same term.
        if (answered.term() == term) {
            gate.onAnswer(answered.question(), answered.answer());
        }
    }

    void writeMarker(Request.WriteMarker request, Reply<MarkerResult> reply, Log log, ReplicaConfig config)
            throws IOException {
        MarkerWrite write = request.write();
        Optional<MarkerResult> objection =
                write.objection(fenceOf(write.marker().producerId()), new OffsetAndEpoch(raft.term(), log.endOffset()));
        if (!raft.acceptsWrites()) {
            reply.refuse(ReplicaError.NOT_LEADER);
        } else if (objection.isPresent()) {
            reply.complete(objection.get());
        } else {
            gate.onMarker(write);
            Request.Produce produce = new Request.Produce(
                    Payload.of(write.marker().toBatch(host.wallClockMs()).bytes()),
                    true,
                    request.timeoutMs(),
                    OptionalLong.of(log.endOffset()),
                    result -> reply.complete(
                            result instanceof ReplicaResult.Done<AppendInfo>
                                    ? new MarkerResult.Written()
                                    : new MarkerResult.Unknown()));
            produces.produce(produce, new Reply<>(produce), log, config);
        }
    }

    void onStateChanged() {
        if (!raft.isLeader() || raft.term() != term) {
            refuseAll();
        }
    }

    void refuseAll() {
        if (!gate.isEmpty()) {
            gate.drain().forEach(Request::discard);
        }
    }

    @Override
    public ProducerFence fenceOf(long producerId) {
        Log log = io.log();
        return log.producers()
                .describe(producerId, OpenTransactions.NONE)
                .map(known -> new ProducerFence(known.epoch(), known.coordinatorEpoch(), (short) -1, -1))
                .orElse(ProducerFence.UNKNOWN)
                .with(log.transactions().open().of(producerId));
    }

    @Override
    public void ask(Request.ProduceInTransaction write, EnrolmentGate.Question question) {
        int askedIn = term;
        write.enrolment().ask(answer -> host.post(new ReplicaEvent.EnrolmentAnswered(askedIn, question, answer)));
    }

    /** Each becomes an input of its own, whose buffer lives until its effects are done. */
    @Override
    public void admit(List<Request.ProduceInTransaction> writes) {
        for (int index = writes.size() - 1; index >= 0; index--) {
            inputs.addFirst(new Request.ProduceEnrolled(
                    writes.get(index).produce(), writes.get(index).ownEpoch()));
        }
    }

    @Override
    public void refuse(Request.ProduceInTransaction write, Enrolment.Refused refusal) {
        new Reply<>(write.produce()).send(new ReplicaResult.NotEnrolled<>(refusal));
        write.produce().release();
    }

    /** Appends a batch that the gate has admitted. */
    void append(Request.ProduceEnrolled request, Reply<AppendInfo> reply, Log log, ReplicaConfig config)
            throws IOException {
        Batch batch = Batch.first(request.produce().batch().bytes());
        OpenTransactions open = log.transactions().open();
        boolean begins = open.of(batch.producerId()).isEmpty();
        if (begins && open.oldestFirst().size() >= OpenTransactions.MAX) {
            reply.refuse(ReplicaError.TOO_MANY_TRANSACTIONS);
        } else if (begins && request.ownEpoch() && batch.baseSequence() != 0 && !hasWrittenInEpoch(batch, log)) {
            // The producer table would let an unknown producer start anywhere, and then refuse its real first batch.
            reply.send(new ReplicaResult.Invalid<>(new InvalidBatchException(
                    BatchError.OUT_OF_SEQUENCE,
                    "producer %d began a transaction with sequence %d, and not 0"
                            .formatted(batch.producerId(), batch.baseSequence()))));
        } else {
            produces.produce(request.produce(), reply, log, config);
        }
    }

    private static boolean hasWrittenInEpoch(Batch batch, Log log) {
        return log.producers()
                .describe(batch.producerId(), OpenTransactions.NONE)
                .filter(known -> known.epoch() == batch.producerEpoch() && known.lastSequence() >= 0)
                .isPresent();
    }
}
