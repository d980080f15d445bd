<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowkeeper</groupId>
  <artifactId>canal</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.alibaba.otter</groupId><artifactId>canal.deployer</artifactId><version>1.1.4</version>
      <!-- Its metrics server would listen on every address. -->
      <exclusions><exclusion><groupId>com.alibaba.otter</groupId><artifactId>canal.prometheus</artifactId></exclusion></exclusions>
    </dependency>
    <!-- The client that it brings is too old for a Kafka 4 broker. -->
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>4.1.1</version></dependency>
  </dependencies>
</project>
