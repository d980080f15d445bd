// What a robot's refusal means, and what mends it.
import type { RefusalMeaning, RobotRefusal } from '../../ports/robots.ts';
import type { AlertFacts } from './facts.ts';

const MEANINGS: Record<RefusalMeaning, Record<AlertFacts['language'], [what: string, remedy: string]>> = {
  unreachable: {
    en: ['The robot cannot be reached', "Check its URL, and that Rowkeeper's network has a way out."],
    zh: ['无法连接机器人', '请检查 URL，并确认 Rowkeeper 所在网络可以访问它。'],
  },
  stranger: {
    en: ["The answer is not a robot's", "Check the channel's type and URL."],
    zh: ['应答并非来自机器人', '请检查通知渠道的类型和 URL。'],
  },
  redirected: {
    en: ['The robot answered with a redirect, which is not followed', 'Give the URL that it leads to.'],
    zh: ['机器人返回了重定向，Rowkeeper 不会跟随', '请填写重定向后的 URL。'],
  },
  'unknown-webhook': {
    en: ['The robot does not know this webhook', 'Copy its whole URL again.'],
    zh: ['该 Webhook 不存在或令牌有误', '请重新复制完整的 URL。'],
  },
  gone: {
    en: ['The robot or its group has been removed or switched off', 'Switch it on, or give the URL of another.'],
    zh: ['机器人或所在群已被删除或停用', '请重新启用，或改用其他机器人。'],
  },
  denied: {
    en: ['The robot denied access', "Check the channel's URL and secret, and that the robot may post."],
    zh: ['机器人拒绝访问', '请检查 URL、密钥以及机器人的发送权限。'],
  },
  security: {
    en: [
      "The robot's security settings refused the message",
      'Check the secret and the allowed IP addresses. A keyword must be in every title, as "Rowkeeper" is.',
    ],
    zh: ['消息未通过机器人的安全设置', '请检查加签密钥和 IP 白名单；关键词须出现在每条标题中，例如“实时管道”。'],
  },
  signature: {
    en: ['The robot refused the signature', "Give the channel the robot's secret."],
    zh: ['签名校验失败', '请为通知渠道填写机器人的密钥。'],
  },
  keyword: {
    en: ["The message lacks the robot's keyword", 'Give the robot one that is in every title, such as "Rowkeeper".'],
    zh: ['消息不含机器人的关键词', '请设置每条标题都含有的关键词，例如“实时管道”。'],
  },
  address: {
    en: ["The robot does not allow Rowkeeper's IP address", "Add it to the robot's list."],
    zh: ['Rowkeeper 的 IP 地址不在机器人的白名单中', '请将其加入白名单。'],
  },
  'too-fast': {
    en: ['The robot was called too often', 'If others call it too, give Rowkeeper its own.'],
    zh: ['机器人调用过于频繁', '若有其他系统共用，请为 Rowkeeper 单独创建机器人。'],
  },
  quota: {
    en: ["The robot's quota is used up", 'Raise it with the vendor, or use another channel.'],
    zh: ['机器人的调用额度已用尽', '请提升额度，或改用其他通知渠道。'],
  },
  'too-large': {
    en: ['The message is too large for the robot', "Shorten the alert's template."],
    zh: ['消息超过机器人的长度上限', '请缩短通知模板。'],
  },
  content: {
    en: ["The robot refused the message's content", "Check the channel's type, and the alert's template."],
    zh: ['机器人拒绝了消息内容', '请检查通知渠道的类型和通知模板。'],
  },
  busy: {
    en: ["The robot's service is busy or failing", 'Try again later.'],
    zh: ['机器人服务繁忙或故障', '请稍后再试。'],
  },
  other: {
    en: ['The robot refused the message', "Look the code up in its vendor's documentation."],
    zh: ['机器人拒绝了消息', '请在厂商文档中查询该错误码。'],
  },
};

export function describeRefusal({ meaning, code }: RobotRefusal, language: AlertFacts['language']): string {
  const [what, remedy] = MEANINGS[meaning][language];
  return language === 'zh'
    ? `${what}${code ? `（${code}）` : ''}。${remedy}`
    : `${what}${code ? ` (${code})` : ''}. ${remedy}`;
}
