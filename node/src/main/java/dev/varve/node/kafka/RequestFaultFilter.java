package dev.varve.node.kafka;

import dev.varve.node.fault.RequestFaults;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.kafka.records.FetchSessions;
import dev.varve.node.util.KafkaIds;
import dev.varve.proto.operations.Fault;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/** Applies {@code varve fault fail-requests} and {@code lose-answers} to a request, before its handler sees it. */
record RequestFaultFilter(RequestFaults faults, ClusterState cluster, FetchSessions sessions) {

    /** Returns whether it has answered the request, which must then not be carried out. */
    boolean intercept(ApiKeys key, ApiMessage request, RequestContext context) {
        if (faults.armed().isEmpty() || context.isSparedByFaults()) {
            return false;
        }
        Predicate<Fault> matches = fault -> matches(fault.getRequests(), key, request, context);
        if (request instanceof FetchRequestData fetch
                && fetch.sessionEpoch() > 0
                && faults.armed().stream()
                        .filter(matches)
                        .findFirst()
                        .filter(RequestFaultFilter::fails)
                        .isPresent()) {
            // Consumers act on the errors of partitions, which a fetch in a session need not name. So ask for a full
            // one.
            context.reply(new FetchResponseData().setErrorCode(Errors.FETCH_SESSION_ID_NOT_FOUND.code()));
            return true;
        }
        Fault fault = faults.strike(matches).orElse(null);
        if (fault == null) {
            return false;
        }
        if (fails(fault)) {
            answer(Errors.valueOf(fault.getRequests().getError()), key, request, context);
        } else {
            context.loseAnswer();
        }
        return fails(fault);
    }

    private static boolean fails(Fault fault) {
        return fault.getKind() == Fault.Kind.FAIL_REQUESTS;
    }

    private boolean matches(Fault.Requests wanted, ApiKeys key, ApiMessage request, RequestContext context) {
        // Metadata is spared unless it is named, so that clients can still find leaders.
        return (wanted.hasApi() ? wanted.getApi().equals(key.name) : key != ApiKeys.METADATA)
                && (!wanted.hasClientId() || wanted.getClientId().equals(context.clientId()))
                && (!wanted.hasTopic() || isAbout(wanted.getTopic(), key, request));
    }

    private boolean isAbout(String topic, ApiKeys key, ApiMessage request) {
        Optional<Uuid> topicId = cluster.image().topic(topic).map(found -> KafkaIds.toKafka(found.id()));
        BiPredicate<@Nullable String, Uuid> isTopic =
                (name, id) -> topic.equals(name) || topicId.filter(id::equals).isPresent();
        return RequestTopics.of(key, request).anyMatch(named -> isTopic.test(named.name(), named.id()))
                || (request instanceof FetchRequestData fetch
                        && fetch.sessionEpoch() > 0
                        && sessions.reads(fetch.sessionId(), isTopic));
    }

    private static void answer(Errors error, ApiKeys key, ApiMessage request, RequestContext context) {
        if (request instanceof ProduceRequestData produce && produce.acks() == 0) {
            context.abort(""); // A closed connection is the only signal that such a producer gets.
        } else if (request instanceof FetchRequestData fetch) {
            context.reply(errorOfEachPartition(fetch, error));
        } else {
            context.reply(KafkaApi.refusalOf(key, context, error.exception()));
        }
    }

    /** Kafka's own error response fails the session instead, which consumers retry whatever the error is. */
    private static FetchResponseData errorOfEachPartition(FetchRequestData fetch, Errors error) {
        return new FetchResponseData()
                .setResponses(fetch.topics().stream()
                        .map(topic -> new FetchResponseData.FetchableTopicResponse()
                                .setTopic(topic.topic())
                                .setTopicId(topic.topicId())
                                .setPartitions(topic.partitions().stream()
                                        .map(partition -> FetchResponse.partitionResponse(partition.partition(), error))
                                        .toList()))
                        .toList());
    }
}
