package dev.varve.cli.client;

import dev.varve.node.util.Text;
import dev.varve.proto.operations.PartitionName;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;

/** Parses a partition written as TOPIC-INDEX, such as orders-0. */
public final class PartitionArgument implements CommandLine.ITypeConverter<PartitionName> {
    public static final String HELP = "A topic and an index, such as orders-0.";
    private static final Pattern NAME = Pattern.compile("(.+)-([0-9]{1,9})");

    @Override
    public PartitionName convert(String typed) {
        Matcher parts = NAME.matcher(typed);
        if (!parts.matches()) {
            throw new CommandLine.TypeConversionException(
                    Text.quote(typed) + " must be a topic and an index, such as orders-0");
        }
        return PartitionName.newBuilder()
                .setTopic(parts.group(1))
                .setIndex(Integer.parseInt(parts.group(2)))
                .build();
    }
}
