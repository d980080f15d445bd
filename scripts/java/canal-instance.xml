<!-- One Canal instance that keeps its place in memory. Maven's jar lacks the files of this kind that Canal's download has. -->
<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xmlns:p="http://www.springframework.org/schema/p"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-3.2.xsd">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer" p:location="classpath:canal.properties"/>
  <bean id="instance" class="com.alibaba.otter.canal.instance.spring.CanalInstanceWithSpring" p:destination="${canal.destinations}"
    p:eventParser-ref="parser" p:eventSink-ref="sink" p:eventStore-ref="store" p:metaManager-ref="meta" p:alarmHandler-ref="alarms" p:mqConfig-ref="mq"/>
  <bean id="alarms" class="com.alibaba.otter.canal.common.alarm.LogAlarmHandler"/>
  <bean id="meta" class="com.alibaba.otter.canal.meta.MemoryMetaManager"/>
  <bean id="store" class="com.alibaba.otter.canal.store.memory.MemoryEventStoreWithBuffer" p:raw="false"/>
  <bean id="sink" class="com.alibaba.otter.canal.sink.entry.EntryEventSink" p:eventStore-ref="store"/>
  <bean id="mq" class="com.alibaba.otter.canal.instance.core.CanalMQConfig" p:topic="${canal.mq.topic}" p:partition="${canal.mq.partition}"/>
  <bean id="parser" class="com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser" p:destination="${canal.destinations}" p:slaveId="1234"
    p:eventSink-ref="sink" p:alarmHandler-ref="alarms">
    <property name="haController"><bean class="com.alibaba.otter.canal.parse.ha.HeartBeatHAController"/></property>
    <property name="logPositionManager"><bean class="com.alibaba.otter.canal.parse.index.MemoryLogPositionManager"/></property>
    <property name="masterPosition">
      <bean class="com.alibaba.otter.canal.protocol.position.EntryPosition" p:journalName="${source.file}" p:position="${source.position}"/>
    </property>
    <property name="masterInfo">
      <bean class="com.alibaba.otter.canal.parse.support.AuthenticationInfo" p:username="producer" p:password="producer">
        <property name="address">
          <bean class="java.net.InetSocketAddress">
            <constructor-arg type="java.lang.String" value="127.0.0.1"/>
            <constructor-arg type="int" value="${source.port}"/>
          </bean>
        </property>
      </bean>
    </property>
  </bean>
</beans>
