package dev.varve.node.metadata;

/** How far an image has come. A forced election starts an era, which may use sequence numbers again. */
record ImageVersion(int era, long sequenceNr) {
    boolean isBefore(ImageVersion other) {
        return era != other.era ? era < other.era : sequenceNr < other.sequenceNr;
    }
}
