package dev.varve.cli.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.Address;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.StatusRequest;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.KafkaException;

/**
 * Tells the user, while a command waits, that the cluster has no controller. The command goes on waiting, because an
 * election may be under way. One that is answered promptly costs no extra request.
 */
public final class ControllerWatch {
    private static final long CHECK_EVERY_MS = 500;

    private final CountDownLatch stopped = new CountDownLatch(1);

    ControllerWatch(AdminConnection connection, Address node) {
        Thread thread = new Thread(() -> watch(connection, node), "varve-controller-watch");
        thread.setDaemon(true);
        thread.start();
    }

    private void watch(AdminConnection connection, Address node) {
        try {
            while (!stopped.await(CHECK_EVERY_MS, MILLISECONDS)) {
                Optional<String> notice =
                        noticeFor(StatusReport.of(connection.status(node, StatusRequest.getDefaultInstance())));
                if (notice.isPresent()) {
                    warn(notice.get());
                    return;
                }
            }
        } catch (IOException | CommandException | KafkaException | InterruptedException e) {
            // The user may not be allowed to see the status. The command reports its own failure, if it has one.
        }
    }

    private synchronized void warn(String notice) {
        if (stopped.getCount() > 0) {
            System.err.println("varve: " + Text.oneLine(notice));
        }
    }

    private static Optional<String> noticeFor(StatusReport status) {
        if (status.controller() != null) {
            return Optional.empty();
        }
        return Optional.of("waiting for a controller: "
                + (status.condition() == StatusReport.Condition.NO_MAJORITY
                        ? "too few of its voters can be reached to elect one"
                        : "the cluster has none at the moment")
                + "; see 'varve cluster status'");
    }

    public synchronized void stop() {
        stopped.countDown();
    }
}
