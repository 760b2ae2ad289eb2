package dev.varve.node.kafka.cluster;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Lists the nodes. One that is down is shown as fenced, to clients that ask for those. */
public record DescribeClusterHandler(ClusterState cluster) implements ApiHandler<DescribeClusterRequestData> {
    private static final byte BROKERS = 1;
    private static final byte CONTROLLERS = 2;

    @Override
    public void handle(DescribeClusterRequestData request, RequestContext context) {
        DescribeClusterResponseData response = new DescribeClusterResponseData();
        if (request.endpointType() != BROKERS) {
            Errors error = request.endpointType() == CONTROLLERS
                    ? Errors.MISMATCHED_ENDPOINT_TYPE
                    : Errors.UNSUPPORTED_ENDPOINT_TYPE;
            context.reply(response.setErrorCode(error.code())
                    .setErrorMessage("Varve has only broker endpoints; use bootstrap.servers."));
            return;
        }
        response.setClusterId(cluster.clusterId())
                .setControllerId(cluster.controllerId(context.connection().listener()));
        for (ClusterState.Broker broker : cluster.brokers(context.connection().listener())) {
            boolean down = !cluster.isListed(broker.id());
            if (!down || request.includeFencedBrokers()) {
                response.brokers()
                        .add(new DescribeClusterBroker()
                                .setBrokerId(broker.id())
                                .setHost(broker.host())
                                .setPort(broker.port())
                                .setRack(broker.rack())
                                .setIsFenced(down));
            }
        }
        if (request.includeClusterAuthorizedOperations()) {
            response.setClusterAuthorizedOperations(
                    context.access().operationsOn(ResourceType.CLUSTER, Access.CLUSTER));
        }
        context.reply(response);
    }
}
