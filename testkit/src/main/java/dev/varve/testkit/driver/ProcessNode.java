package dev.varve.testkit.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.dev.DevNode;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.Failures;
import dev.varve.testkit.Requests;
import dev.varve.testkit.VarveException;
import dev.varve.testkit.VarveNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;

/** Turns each method of {@link VarveNode} into the message that {@code varve fault} would send. */
record ProcessNode(DevNode process, List<Integer> peers, Faults faults) implements VarveNode {

    private record Links(ProcessNode node, List<Integer> peers, boolean onlyOutgoing) implements VarveNode.Traffic {
        @Override
        public VarveNode.Traffic oneWay() {
            return new Links(node, peers, true);
        }

        @Override
        public void cut() {
            inject(node.fault(Fault.Kind.CUT));
        }

        @Override
        public void delay(Duration by) {
            inject(node.fault(Fault.Kind.DELAY).setMillis(by.toMillis()));
        }

        @Override
        public void drop(double share) {
            inject(node.fault(Fault.Kind.DROP).setShare(share));
        }

        private void inject(Fault.Builder fault) {
            node.faults.injectIntoTraffic(fault.build(), peers, onlyOutgoing);
        }
    }

    @Override
    public int id() {
        return process.id();
    }

    @Override
    public String address() {
        return process.address().toString();
    }

    @Override
    public URI console() {
        return URI.create(process.consoleUrl().orElseThrow(() -> new VarveException("http.enable is false")));
    }

    @Override
    public String log() {
        try {
            return new String(Files.readAllBytes(process.logFile()), UTF_8);
        } catch (IOException e) {
            throw new VarveException(Failures.describe(e), e);
        }
    }

    @Override
    public VarveNode.Traffic traffic() {
        return new Links(this, peers, false);
    }

    @Override
    public VarveNode.Traffic trafficWith(VarveNode other) {
        return new Links(this, List.of(other.id()), false);
    }

    @Override
    public void failRequests(Requests requests, String error) {
        faults.inject(fault(Fault.Kind.FAIL_REQUESTS)
                .setRequests(toProto(requests).setError(error))
                .build());
    }

    @Override
    public void loseAnswers(Requests requests) {
        faults.inject(
                fault(Fault.Kind.LOSE_ANSWERS).setRequests(toProto(requests)).build());
    }

    @Override
    public void delayAnswers(Duration by) {
        faults.inject(fault(Fault.Kind.DELAY_ANSWERS).setMillis(by.toMillis()).build());
    }

    @Override
    public void dropAnswers(double share) {
        faults.inject(fault(Fault.Kind.DROP_ANSWERS).setShare(share).build());
    }

    @Override
    public void slowDisk(Duration by) {
        faults.inject(fault(Fault.Kind.SLOW_DISK).setMillis(by.toMillis()).build());
    }

    @Override
    public void failDisk() {
        faults.inject(fault(Fault.Kind.FAIL_DISK).build());
    }

    @Override
    public void fillDisk() {
        faults.inject(fault(Fault.Kind.FILL_DISK).build());
    }

    @Override
    public void skew(Duration by) {
        faults.inject(fault(Fault.Kind.SKEW).setMillis(by.toMillis()).build());
    }

    @Override
    public void corrupt(String topic, int partition, long offset) {
        faults.inject(fault(Fault.Kind.CORRUPT)
                .setPartition(nameOf(topic, partition))
                .setOffset(offset)
                .build());
    }

    @Override
    public void corruptIndex(String topic, int partition, long offset) {
        faults.inject(fault(Fault.Kind.CORRUPT_INDEX)
                .setPartition(nameOf(topic, partition))
                .setOffset(offset)
                .build());
    }

    @Override
    public void crash(String topic, int partition) {
        faults.inject(
                fault(Fault.Kind.CRASH).setPartition(nameOf(topic, partition)).build());
    }

    @Override
    public void powerCut() {
        faults.cutPower(List.of(process));
    }

    @Override
    public void kill() {
        faults.inject(fault(Fault.Kind.KILL).build());
    }

    @Override
    public void pause() {
        faults.inject(fault(Fault.Kind.PAUSE).build());
    }

    @Override
    public void wipe() {
        faults.inject(fault(Fault.Kind.WIPE).build());
    }

    @Override
    public void restart() {
        faults.inject(fault(Fault.Kind.RESTART).build());
    }

    @Override
    public String toString() {
        return "node " + id();
    }

    static PartitionName nameOf(String topic, int partition) {
        return PartitionName.newBuilder().setTopic(topic).setIndex(partition).build();
    }

    private Fault.Builder fault(Fault.Kind kind) {
        return Fault.newBuilder().setKind(kind).setNodeId(id());
    }

    private static Fault.Requests.Builder toProto(Requests requests) {
        Fault.Requests.Builder proto = Fault.Requests.newBuilder().setCount(requests.count());
        requests.api().ifPresent(proto::setApi);
        requests.topic().ifPresent(proto::setTopic);
        requests.clientId().ifPresent(proto::setClientId);
        return proto;
    }
}
