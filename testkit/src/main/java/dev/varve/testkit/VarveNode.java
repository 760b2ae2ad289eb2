package dev.varve.testkit;

import java.net.URI;
import java.time.Duration;

/**
 * One node, with each fault of {@code varve fault}. A fault is in force when its method returns. It stays on this node,
 * also when the role by which the node was found has moved on.
 */
public interface VarveNode {

    /** The traffic between nodes, in both directions unless it is made {@link #oneWay}. Clients are not affected. */
    interface Traffic {
        /** Only what this node sends. */
        Traffic oneWay();

        void cut();

        void delay(Duration by);

        /** Drops this share of the messages between replicas, from 0 to 1, while the nodes still see each other. */
        void drop(double share);
    }

    int id();

    /** Where clients reach it, as {@code HOST:PORT}. */
    String address();

    /** The web console, and the HTTP API. */
    URI console();

    /** All that the node has logged. */
    String log();

    /** With all other nodes. */
    Traffic traffic();

    Traffic trafficWith(VarveNode other);

    /** Answers these requests with an error, such as {@code "NOT_ENOUGH_REPLICAS"}, and does not carry them out. */
    void failRequests(Requests requests, String error);

    /** Carries out these requests, and closes their connections without an answer. */
    void loseAnswers(Requests requests);

    /** Carries out clients' requests, and answers late. */
    void delayAnswers(Duration by);

    /** Carries out clients' requests, and for this share of them, from 0 to 1, closes the connection without an answer. */
    void dropAnswers(double share);

    /** Makes each fsync take longer. */
    void slowDisk(Duration by);

    void failDisk();

    void fillDisk();

    /** Sets the wall clock of the node's replicas ahead, or with a negative duration back. */
    void skew(Duration by);

    /** Flips a bit on disk, in the batch that holds this offset. */
    void corrupt(String topic, int partition, long offset);

    /** Flips a bit on disk, in the index of the segment that holds this offset. */
    void corruptIndex(String topic, int partition, long offset);

    /** Makes the node's replica fail, so that it is opened again through recovery. */
    void crash(String topic, int partition);

    /** Ends the process, and discards all that it has not fsynced. */
    void powerCut();

    /** Sends SIGKILL. */
    void kill();

    /** Sends SIGSTOP. {@link VarveCluster#heal} resumes the node. */
    void pause();

    /** Kills the node, deletes its data, and starts it again. */
    void wipe();

    /** Stops the node cleanly if it runs, and starts it. */
    void restart();
}
