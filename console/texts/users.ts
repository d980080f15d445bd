export const USERS = {
  addUser: ['Add user', '添加用户'],
  phone: ['Phone', '手机号'],
  access: ['Access', '权限'],
  producer: ['Producer', '生产者'],
  viewer: ['Viewer', '查看者'],
  operator: ['Operator', '操作员'],
  admin: ['Admin', '管理员'],
  tokens: ['Tokens', '令牌'],
  issueToken: ['Issue token', '签发令牌'],
  tokenOnce: ['Copy it now. It is not shown again.', '请立即复制，之后不再显示。'],
  revoke: ['Revoke', '吊销'],
  deleteUserWarning: ['{name} is deleted, with their tokens and inbox.', '将删除 {name} 及其令牌和站内信。'],
  userIdRule: [
    'Use up to 100 letters, digits or _.@+- and not the id "admin"',
    '最多 100 个字母、数字或 _.@+-，且不能为“admin”',
  ],
  revokeWarning: [
    'Whoever uses the token {id} of {user} loses access at once.',
    '使用 {user} 的令牌 {id} 的人或程序将立即失去访问权限。',
  ],
  ownAccessWarning: [
    'This is your own user. You lose admin access at once, and only another admin can give it back.',
    '这是你自己的用户。保存后你将立即失去管理员权限，只有其他管理员才能恢复。',
  ],
  deleteSelfWarning: [
    '{name} is your own user. It is deleted with its tokens and inbox, and you are signed out at once.',
    '{name} 是你自己的用户。将删除该用户及其令牌和站内信，你会立即退出登录。',
  ],
} as const;
