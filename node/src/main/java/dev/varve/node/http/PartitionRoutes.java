package dev.varve.node.http;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.config.Units;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.report.retention.Explainer;
import dev.varve.node.report.retention.Explanation;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.report.retention.PartitionView;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.SegmentQuery;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.LeaderAnnouncement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One partition: its replicas' segments, and what is in them. */
record PartitionRoutes(HttpServices backend) {
    record Detail(
            String topic,
            int partition,
            int partitionCount,
            @Nullable Integer leader,
            @Nullable Integer epoch,
            List<Integer> inSync,
            @JsonUnwrapped PartitionView view,
            List<Reader> groups) {}

    record Reader(String group, long offset) {}

    Detail describe(HttpRequest call) {
        TopicImage topic = backend.topic(call);
        int index = HttpServices.partition(call, topic);
        var groups = backend.groups(GroupsRequest.newBuilder()
                .setPartition(PartitionName.newBuilder().setTopic(topic.name()).setIndex(index)));
        PartitionView view =
                PartitionView.of(topic.name(), backend.inspect(topic, List.of(index), OptionalLong.empty()));
        Optional<LeaderAnnouncement> announcement = backend.leaders().leaderOf(topic.partitionId(index));
        return new Detail(
                topic.name(),
                index,
                topic.partitions().size(),
                announcement.map(found -> found.leader().nodeId()).orElse(null),
                announcement.map(LeaderAnnouncement::epoch).orElse(null),
                announcement.map(LeaderAnnouncement::inSyncNodes).orElse(List.of()),
                view,
                GroupRoutes.visible(groups.join(), call.access()).stream()
                        .map(group ->
                                new Reader(group.getId(), group.getPositions(0).getOffset()))
                        .toList());
    }

    Explanation explain(HttpRequest call) {
        TopicImage topic = backend.topic(call);
        OptionalLong offset = call.optionalNumber("offset");
        InspectResponse reports = backend.inspect(topic, List.of(HttpServices.partition(call, topic)), offset);
        return Explainer.explain(
                PartitionReport.of(topic.name(), reports, Map.of()).get(0), offset, false);
    }

    HttpResponse segment(HttpRequest call) {
        return peek(
                call,
                SegmentQuery.newBuilder()
                        .setPage(SegmentQuery.Page.newBuilder()
                                .setSegment(call.number("segment"))
                                .setFromOffset(call.optionalNumber("offset").orElse(0))));
    }

    HttpResponse locate(HttpRequest call) {
        Optional<String> time = call.optional("time");
        if (time.isPresent() == call.optional("offset").isPresent()) {
            throw HttpException.badRequest("give either an offset or a time");
        }
        return peek(
                call,
                time.isPresent()
                        ? SegmentQuery.newBuilder()
                                .setLocateTime(Units.time("time", time.get(), System.currentTimeMillis()))
                        : SegmentQuery.newBuilder().setLocateOffset(call.number("offset")));
    }

    private HttpResponse peek(HttpRequest call, SegmentQuery.Builder peek) {
        TopicImage topic = backend.topic(call);
        int index = HttpServices.partition(call, topic);
        if (!topic.nodesOf(index).contains(call.index("node"))) {
            throw HttpException.notFound(
                    "%s-%d is on the nodes %s".formatted(topic.name(), index, topic.nodesOf(index)));
        }
        var question = ManagementMessage.Question.newBuilder()
                .setTopicId(Protos.toProto(topic.id()))
                .addPartitions(index)
                .setSegmentQuery(peek);
        return HttpResponse.json(
                200,
                backend.ask(call.index("node"), question, 404).getSegmentQuery().toByteArray());
    }
}
