package dev.varve.node.http;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.config.Units;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.report.history.Story;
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
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Describes one partition: its replicas, their segments, and the records in those. */
record PartitionRoutes(HttpServices services) {
    record Detail(
            String topic,
            int partition,
            int partitionCount,
            @Nullable Integer leader,
            @Nullable Integer epoch,
            List<Integer> inSync,
            @JsonUnwrapped PartitionView view,
            List<GroupOffset> groups) {}

    record GroupOffset(String group, long offset) {}

    /** Of one partition, or without that parameter of all. */
    Story history(HttpRequest request) {
        TopicImage topic = services.topic(request);
        return Story.of(
                topic.name(),
                services.history(
                        topic,
                        request.optional("partition").isPresent()
                                ? List.of(HttpServices.partition(request, topic))
                                : IntStream.range(0, topic.partitions().size())
                                        .boxed()
                                        .toList()));
    }

    Detail describe(HttpRequest request) {
        TopicImage topic = services.topic(request);
        int index = HttpServices.partition(request, topic);
        var groups = services.groups(GroupsRequest.newBuilder()
                .setPartition(PartitionName.newBuilder().setTopic(topic.name()).setIndex(index)));
        PartitionView view =
                PartitionView.of(topic.name(), services.inspect(topic, index, OptionalLong.empty(), request.access()));
        Optional<LeaderAnnouncement> announcement = services.leaders().leaderOf(topic.partitionId(index));
        return new Detail(
                topic.name(),
                index,
                topic.partitions().size(),
                announcement.map(found -> found.leader().nodeId()).orElse(null),
                announcement.map(LeaderAnnouncement::epoch).orElse(null),
                announcement.map(LeaderAnnouncement::inSyncNodes).orElse(List.of()),
                view,
                GroupRoutes.visible(groups.join(), request.access()).stream()
                        .map(group -> new GroupOffset(
                                group.getId(), group.getPositions(0).getOffset()))
                        .toList());
    }

    Explanation explain(HttpRequest request) {
        TopicImage topic = services.topic(request);
        OptionalLong offset = request.optionalNumber("offset");
        InspectResponse reports =
                services.inspect(topic, HttpServices.partition(request, topic), offset, request.access());
        return Explainer.explain(
                PartitionReport.of(topic.name(), reports, Map.of()).get(0), offset, false);
    }

    HttpResponse segment(HttpRequest request) {
        return querySegment(
                request,
                SegmentQuery.newBuilder()
                        .setPage(SegmentQuery.Page.newBuilder()
                                .setSegment(request.number("segment"))
                                .setFromOffset(request.optionalNumber("offset").orElse(0))));
    }

    HttpResponse locate(HttpRequest request) {
        Optional<String> time = request.optional("time");
        if (time.isPresent() == request.optional("offset").isPresent()) {
            throw HttpException.badRequest("give either an offset or a time");
        }
        return querySegment(
                request,
                time.isPresent()
                        ? SegmentQuery.newBuilder()
                                .setLocateTime(Units.time("time", time.get(), System.currentTimeMillis()))
                        : SegmentQuery.newBuilder().setLocateOffset(request.number("offset")));
    }

    private HttpResponse querySegment(HttpRequest request, SegmentQuery.Builder query) {
        TopicImage topic = services.topic(request);
        int index = HttpServices.partition(request, topic);
        if (!topic.nodesOf(index).contains(request.index("node"))) {
            throw HttpException.notFound(
                    "%s-%d is on the nodes %s".formatted(topic.name(), index, topic.nodesOf(index)));
        }
        var question = ManagementMessage.Question.newBuilder()
                .setTopicId(Protos.toProto(topic.id()))
                .addPartitions(index)
                .setSegmentQuery(query);
        return HttpResponse.json(
                200,
                services.ask(request.index("node"), question, 404)
                        .getSegmentQuery()
                        .toByteArray());
    }
}
