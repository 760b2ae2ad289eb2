<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.varve</groupId>
    <artifactId>varve</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>varve-it-tests</artifactId>
  <description>Tests of whole clusters with real clients.</description>

  <properties>
    <!-- It has no jar to install. -->
    <maven.install.skip>true</maven.install.skip>
    <it.threads>4</it.threads>
    <!-- A JUnit tag expression. it-tests/soak runs the others. -->
    <it.tags>!soak</it.tags>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.varve</groupId>
      <artifactId>varve-cli</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.varve</groupId>
      <artifactId>varve-testkit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.varve</groupId>
      <artifactId>varve-node</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.varve</groupId>
      <artifactId>varve-storage</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-tools</artifactId>
      <version>${kafka.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>${kafka.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>${kafka.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.seleniumhq.selenium</groupId>
      <artifactId>selenium-chrome-driver</artifactId>
      <version>4.55.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-generator-annprocess</artifactId>
      <version>1.37</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <!-- The launcher then makes its class archive in the background, while the tests compile. -->
          <execution>
            <id>class-archive</id>
            <phase>process-test-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${skipTests}</skip>
              <executable>${project.basedir}/../bin/varve</executable>
              <arguments>--version</arguments>
              <environmentVariables>
                <VARVE_JAR>${project.basedir}/../cli/target/varve.jar</VARVE_JAR>
                <JAVA_HOME>${java.home}</JAVA_HOME>
              </environmentVariables>
              <outputFile>${project.build.directory}/class-archive.log</outputFile>
              <!-- `mvn test` builds no jar. -->
              <successCodes>0,1</successCodes>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Or it would take TestKitIT for a unit test, by its first word. -->
          <includes>**/*Test.java</includes>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <groups>${it.tags}</groups>
          <systemPropertyVariables>
            <varve.version>${project.version}</varve.version>
            <jdk.httpclient.allowRestrictedHeaders>host</jdk.httpclient.allowRestrictedHeaders>
            <varve.root>${project.basedir}/..</varve.root>
            <varve.testkit.cache>${project.build.directory}/testkit</varve.testkit.cache>
            <varve.testkit.archive>false</varve.testkit.archive>
            <org.slf4j.simpleLogger.log.org.apache.kafka>off</org.slf4j.simpleLogger.log.org.apache.kafka>
            <!-- The loggers of the Kafka broker that the differential tests run. -->
            <org.slf4j.simpleLogger.log.kafka>off</org.slf4j.simpleLogger.log.kafka>
            <org.slf4j.simpleLogger.log.state.change.logger>off</org.slf4j.simpleLogger.log.state.change.logger>
          </systemPropertyVariables>
          <!-- One JVM loads and compiles the classes once. The tests wait for much of their time, so several run at once.
               The longest classes have an @Order and start first, so that none runs alone at the end. -->
          <properties>
            <configurationParameters>
              junit.jupiter.execution.parallel.enabled=true
              junit.jupiter.execution.parallel.mode.classes.default=concurrent
              junit.jupiter.execution.parallel.config.strategy=fixed
              junit.jupiter.execution.parallel.config.fixed.parallelism=${it.threads}
              junit.jupiter.execution.parallel.config.fixed.max-pool-size=${it.threads}
              junit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$OrderAnnotation
            </configurationParameters>
          </properties>
          <!-- With no common pool, every thread of a node descends from it, and so writes to that node's log. -->
          <argLine>-Xms1g -Xmx3g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=200m
            -Djava.util.concurrent.ForkJoinPool.common.parallelism=1
            -Dio.netty.leakDetection.level=paranoid -Dio.netty.leakDetection.targetRecords=0</argLine>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
