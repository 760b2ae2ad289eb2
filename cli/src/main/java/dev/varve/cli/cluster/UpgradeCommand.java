package dev.varve.cli.cluster;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.output.Output;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.report.status.FeatureReport;
import dev.varve.proto.operations.StatusRequest;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve cluster upgrade}: the counterpart of {@code kafka-features.sh upgrade}. */
@Command(
        name = "upgrade",
        description = {
            "Finalizes the newest feature level, once every node runs a release that supports it.",
            "That turns the new features on. No node can go back to an older release afterwards."
        },
        footer = "%nExample: varve cluster upgrade --dry-run")
final class UpgradeCommand implements Callable<Integer> {
    record Result(@Nullable Integer from, int to, boolean changed, boolean dryRun, List<Integer> nodesInTheWay) {}

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Option(names = "--dry-run", description = "Only check that the level can be finalized.")
    private boolean dryRun;

    @Override
    public Integer call() throws ExecutionException, InterruptedException {
        FeatureReport features = FeatureReport.of(cluster.status(StatusRequest.getDefaultInstance()));
        Integer from = features.level();
        int to = Math.max(features.newestLevel(), FeatureLevel.NEWEST.number());
        if (from != null && from >= to) {
            output.print(
                    new Result(from, from, false, dryRun, List.of()),
                    "The cluster is already at feature level %d, the newest.".formatted(from));
            return 0;
        }
        // The controller checks this too, but one that runs the older release would not know the request.
        List<Integer> inTheWay = features.support().nodesInTheWayOf(to);
        // Until a node has the metadata, nothing is known of those that are down.
        boolean starting = from == null && features.newestLevel() == to;
        if (!starting && !inTheWay.isEmpty()) {
            output.print(new Result(from, to, false, dryRun, inTheWay), () -> {});
            throw new CommandException(features.support().whyNot(to));
        }
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            FeatureUpdate update = new FeatureUpdate((short) to, FeatureUpdate.UpgradeType.UPGRADE);
            cluster.await(admin.updateFeatures(
                            Map.of(FeatureLevel.FEATURE_NAME, update), new UpdateFeaturesOptions().validateOnly(dryRun))
                    .all());
        }
        output.print(
                new Result(from, to, !dryRun, dryRun, List.of()),
                (dryRun
                                ? "Feature level %d can be finalized. No node could then go back to an older release."
                                : "The cluster is now at feature level %d.")
                        .formatted(to));
        return 0;
    }
}
